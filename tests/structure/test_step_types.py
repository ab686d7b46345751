"""Each step type and trigger mode has one home, and all else follows from it."""

import ast
import json
import os
import re
from pathlib import Path

import pytest

import stepwell
from stepwell.authoring.designer.briefing import guide
from stepwell.core.definitions.catalogue import catalogue
from stepwell.core.definitions.design import DesignStep
from stepwell.core.definitions.validation import check
from stepwell.core.documents.yaml_reader import read_yaml
from stepwell.core.steps import STEP_TYPES
from stepwell.core.steps.base import BaseStep, EffectStep
from stepwell.core.steps.entry import Family
from stepwell.core.triggers.modes import TRIGGER_MODES
from stepwell.effects.performers import perform

PACKAGE = Path(stepwell.__file__).parent
CONSOLE = Path(__file__).parents[2] / "console/src"
SHAPES = ("stepwell.core.steps.base", "stepwell.core.steps.container")
STEPS = [*STEP_TYPES.values(), DesignStep]
TAGS = {"type": set(STEP_TYPES), "mode": set(TRIGGER_MODES)}


def files_of(step_class):
    own = step_class.__module__.removeprefix("stepwell.").replace(".", "/") + ".py"
    return {own, f"effects/steps/{Path(own).name}", "core/steps/__init__.py"}


HOMES = {
    **{model.__name__: {"core/triggers/modes.py"} for model in TRIGGER_MODES.values()},
    **{
        each.__name__: files_of(each)
        for model in STEPS
        for each in model.__mro__
        if issubclass(each, BaseStep) and each.__module__ not in SHAPES
    },
}


def texts_in(node):
    return {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)}


def compares_a_tag(subject, others):
    """Whether `subject` is `x.type`, `x["type"]` or `x.get("type")`, and `others` name a type."""
    keys = {subject.attr} if isinstance(subject, ast.Attribute) else texts_in(subject)
    return any(TAGS[key] & texts_in(other) for key in keys & TAGS.keys() for other in others)


def strays_in(file, source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                if name in HOMES and file not in HOMES[name]:
                    yield f"{file}:{node.lineno} names {name}"
            case ast.Compare() if compares_a_tag(node.left, node.comparators):
                yield f"{file}:{node.lineno} tests a type or mode"
            case ast.Match() if compares_a_tag(node.subject, [each.pattern for each in node.cases]):
                yield f"{file}:{node.lineno} tests a type or mode"


def test_no_code_knows_a_step_type_or_trigger_mode_but_its_own():
    sources = {
        (path := Path(folder, name)).relative_to(PACKAGE).as_posix(): path.read_text()
        for folder, _, names in os.walk(PACKAGE, followlinks=True)
        for name in names
        if name.endswith(".py")
    }
    assert "api/app.py" in sources
    strays = [
        stray
        for file, source in sources.items()
        # These checks are about what one release changed in particular steps.
        if not file.startswith("doctor/upgrade/")
        for stray in strays_in(file, source)
    ]
    assert strays == [], "Ask the step or the trigger instead."


@pytest.mark.parametrize(
    "source",
    [
        "from stepwell.core.steps.ai import AiStep",
        "isinstance(step, loop.LoopStep)",
        "isinstance(trigger, AppTrigger)",
        "step.type == 'wait'",
        "record['type'] in ('loop', 'for_each')",
        "trigger.get('mode') != 'app'",
        "match step.type:\n case 'set': pass",
    ],
)
def test_a_switch_on_a_type_is_noticed(source):
    assert len(list(strays_in("core/planner.py", source))) == 1


def test_the_console_tests_no_step_type_or_trigger_mode_by_name():
    types, modes = "|".join(STEP_TYPES), "|".join(TRIGGER_MODES)
    switch = re.compile(rf'\.type [!=]== "({types})"|\bmode [!=]== "({modes})"|\(step\.type\) \{{')
    files = [each for each in CONSOLE.rglob("*.ts*") if ".test." not in each.name]
    assert files
    assert [each.name for each in files if switch.search(each.read_text())] == []


@pytest.mark.parametrize("model", [each for each in STEPS if issubclass(each, EffectStep)])
def test_every_effect_has_a_performer(model):
    assert perform.dispatch(model) is not perform.dispatch(object)


@pytest.mark.parametrize(("name", "model"), STEP_TYPES.items())
def test_the_guide_names_every_key_of_a_step_type(name, model):
    assert "entry" in vars(model), "Give the class an entry of its own."
    [line] = re.findall(rf"^- `{name}`: .*", guide(), re.MULTILINE)
    own = model.model_fields.keys() - BaseStep.model_fields.keys()
    assert [key for key in own if f"`{model.model_fields[key].alias}`" not in line] == []


@pytest.mark.parametrize(("mode", "model"), TRIGGER_MODES.items())
def test_the_guide_has_every_trigger_mode(mode, model):
    assert {"label", "guide"} <= vars(model).keys()
    assert f"- `mode: {mode}` " in guide()


def test_the_guide_has_a_valid_example():
    [node], remarks = read_yaml(re.search(r"```yaml\n(.*?)```", guide(), re.DOTALL)[1])
    assert (remarks, check([node.value]).problems) == ([], [])


def test_the_consoles_catalogue_follows_from_the_models():
    written = json.loads((CONSOLE / "graph/catalogue.generated.json").read_text())
    assert written == catalogue(), "Run: .venv/bin/python scripts/generate_from_models.py"


def test_the_console_has_a_colour_for_every_family():
    source = (CONSOLE / "graph/catalogue.ts").read_text()
    assert [each for each in Family if not re.search(rf'^  "?{each}"?: "', source, re.M)] == []
