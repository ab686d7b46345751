"""Foreseeing variables that will fail because they read a field of several items with no index.

A list is named by its source: the trigger, or the id of the step that gives it. Only the run can
tell how long one is, so this speaks up only where the definition itself expects several.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace

from stepwell.core.errors import Location, Problem
from stepwell.core.graph import START
from stepwell.core.jsonvalue import Json
from stepwell.core.steps import Step
from stepwell.core.steps.base import START_IDS, BaseStep
from stepwell.core.steps.body import Body
from stepwell.core.steps.condition import ConditionStep
from stepwell.core.steps.container import ContainerStep, walk
from stepwell.core.steps.database import DatabaseStep
from stepwell.core.steps.filter import FilterStep
from stepwell.core.steps.for_each import ForEachStep
from stepwell.core.steps.loop import LoopStep
from stepwell.core.steps.project import ProjectStep
from stepwell.core.steps.set import SetStep
from stepwell.core.steps.switch import SwitchStep
from stepwell.core.steps.tool import ToolStep
from stepwell.core.variables.resolver import explain_several
from stepwell.core.variables.syntax import Mention, Path, holds_variable, whole_variable


@dataclass(frozen=True)
class _Flow:
    """What is known of the items that reach a step or leave it."""

    sources: frozenset[str] = frozenset()
    """The lists whose items these are, or are made from one by one."""
    is_several: bool = False


def unindexed_reads(
    steps: list[Step], demo_data: Json, afterwards: Iterable[Mention] = ()
) -> Iterator[Problem]:
    """Warn of each such variable in valid steps, and in the mentions that are read after them."""
    trigger = _Flow(frozenset([START]), isinstance(demo_data, list) and len(demo_data) > 1)
    forecast = _Forecast(frozenset(_counted_lists(steps)), {START: trigger}, frozenset())
    forecast = yield from forecast.visit(Body(steps), trigger, ())
    yield from forecast.warnings(afterwards, ())


@dataclass(frozen=True)
class _Forecast:
    counted: frozenset[str]
    """The lists whose length a step tests. Their author has seen to the case of several."""
    outputs: dict[str, _Flow]
    iterated: frozenset[str]
    """The lists that are gone through item by item here."""

    def visit(
        self, body: Body, entry: _Flow, at: Location
    ) -> Generator[Problem, None, "_Forecast"]:
        """Yield the warnings of a list of steps, and return what is known after it."""
        here = replace(self, outputs=dict(self.outputs))
        positions = {id_: position for position, id_ in enumerate(body.steps)}
        for id_, node in body.graph.nodes.items():
            step, place = body.steps[id_], (*at, "steps", positions[id_])
            parents = {edge.source for edge in node.after}
            flows = [entry if each == START else here.outputs[each] for each in parents]
            flow = here._items_of(step, flows[0] if len(flows) == 1 else _Flow())
            yield from here.warnings(step.mentions(), place)
            yield from here._iterating(flow).warnings(step.item_mentions(), place)
            if isinstance(step, ContainerStep):
                inside = here._iterating(flow) if isinstance(step, ForEachStep) else here
                inside = yield from inside.visit(step.body, _Flow(), place)
                yield from inside.warnings(step.closing_mentions(), place)
            here.outputs[id_] = _output_of(id_, step, flow)
            # An id that is only a position hides the same one in the steps around this body.
            here = replace(here, iterated=here.iterated - {id_})
        return here

    def warnings(self, mentions: Iterable[Mention], at: Location) -> Iterator[Problem]:
        for mention in mentions:
            for path in mention.paths():
                source, position = _source_of(path)
                if source and _has_field(path, position) and self._expects_several(source):
                    message = explain_several(path, position, "may have several items")
                    yield Problem((*at, *mention.location), message, is_warning=True)

    def _expects_several(self, source: str) -> bool:
        is_several = self.outputs.get(source, _Flow()).is_several
        return source not in self.counted and (is_several or source in self.iterated)

    def _iterating(self, flow: _Flow) -> "_Forecast":
        return replace(self, iterated=self.iterated | flow.sources)

    def _items_of(self, step: BaseStep, input_: _Flow) -> _Flow:
        """The items that a step works on: its input, unless a for_each names others."""
        if not isinstance(step, ForEachStep) or step.items is None:
            return input_
        if holds_variable(step.items) and (path := whole_variable(step.items)):
            source, position = _source_of(path)
            if source and len(path.segments) == position:
                return self.outputs.get(source, _Flow())
        return _Flow()


def _source_of(path: Path) -> tuple[str | None, int]:
    """The list of items that a path leads into, and how many of its segments name that list."""
    match path.root, path.segments:
        case "trigger", _:
            return START, 0
        case "steps", (str(id_), "output", *_):
            return START if id_ in START_IDS else id_, 2
    return None, 0


def _has_field(path: Path, position: int) -> bool:
    return any(isinstance(each, str) for each in path.segments[position : position + 1])


def _counted_lists(steps: list[Step]) -> Iterator[str]:
    decisions = (each for each in walk(steps) if isinstance(each, ConditionStep | SwitchStep))
    for path in (path for step in decisions for path in step.paths):
        source, position = _source_of(path)
        if source and len(path.segments) == position:
            yield source
        elif path.root == "steps" and path.segments[1:2] == ("detail",):
            yield str(path.segments[0])


def _output_of(id_: str, step: BaseStep, input_: _Flow) -> _Flow:
    if isinstance(step, FilterStep):  # It is also how an author picks one item out of several.
        return _Flow(input_.sources | {id_})
    is_per_item = isinstance(step, SetStep) and step.per_item
    if is_per_item or isinstance(step, ConditionStep | SwitchStep):
        return _Flow(input_.sources | {id_}, input_.is_several)
    return _Flow(frozenset([id_]), _gives_several(step))


def _gives_several(step: BaseStep) -> bool:
    match step:
        case DatabaseStep(operation="read"):
            # A rule of equality may be on a unique column.
            return step.limit != 1 and all(rule.op != "eq" for rule in step.match)
        case ProjectStep(operation="get"):
            return step.limit != 1 and (step.path or "/").endswith("/")
        case ToolStep(tool="http"):
            return "paging" in step.arguments
        case ForEachStep():
            return step.max_items != 1
        case LoopStep():
            return step.collect
    return False
