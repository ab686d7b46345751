"""What the console knows of step types and trigger modes, taken from their models."""

from pydantic.alias_generators import to_camel

from stepwell.core.jsonvalue import Json
from stepwell.core.steps import STEP_TYPES
from stepwell.core.steps.base import BaseStep, ComputeStep, EffectStep
from stepwell.core.steps.container import MapStep, RepeatStep
from stepwell.core.triggers.modes import TRIGGER_MODES, BaseTrigger
from stepwell.core.triggers.timing import CronTiming

_SHAPES = {ComputeStep: "compute", EffectStep: "effect", MapStep: "map", RepeatStep: "repeat"}


def catalogue() -> dict[str, Json]:
    """Return the content of the console's `catalogue.generated.json`."""
    return {
        "steps": {name: _step_entry(model) for name, model in STEP_TYPES.items()},
        "triggers": {mode: _trigger_entry(model) for mode, model in TRIGGER_MODES.items()},
    }


def _step_entry(model: type[BaseStep]) -> Json:
    entry, branching = model.entry, model.branching
    [shape] = (name for base, name in _SHAPES.items() if issubclass(model, base))
    return {
        "label": entry.label,
        "family": entry.family.value,
        "about": entry.about,
        "blank": dict(entry.blank),
        "shape": shape,
        "readsItem": entry.reads_item,
        "required": [
            field.alias
            for name, field in model.model_fields.items()
            if field.is_required() and name != "type"
        ],
        "branching": {
            "names": list(branching.names),
            "listedIn": branching.listed_in and to_camel(branching.listed_in),
            "onlyWith": list(map(to_camel, branching.only_with)),
            "isFirstUsual": branching.is_first_usual,
        },
    }


def _trigger_entry(model: type[BaseTrigger]) -> Json:
    return {
        "label": model.label,
        "hasAddress": model.has_address,
        "hasFirings": issubclass(model, CronTiming),
    }
