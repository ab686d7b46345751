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
from stepwell.core.steps.base import START_IDS, BaseStep, ComputeStep, Flow
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import ContainerStep, MapStep, walk
from stepwell.core.variables.resolver import explain_several
from stepwell.core.variables.syntax import Mention, Path, holds_variable, whole_variable


@dataclass(frozen=True)
class _Items:
    """What is known of the items that reach a step or leave it."""

    sources: frozenset[str] = frozenset()
    """The lists whose items these are, or are made from one by one."""
    is_several: bool = False


def unindexed_reads(
    steps: list[Step], demo_data: Json, afterwards: Iterable[Mention] = ()
) -> Iterator[Problem]:
    """Warn of each such variable in valid steps, and in the mentions that are read after them."""
    trigger = _Items(frozenset([START]), isinstance(demo_data, list) and len(demo_data) > 1)
    forecast = _Forecast(frozenset(_counted_lists(steps)), {START: trigger}, frozenset())
    forecast = yield from forecast.visit(Body(steps), trigger, ())
    yield from forecast.warnings(afterwards, ())


@dataclass(frozen=True)
class _Forecast:
    counted: frozenset[str]
    """The lists whose length a step tests. Their author has seen to the case of several."""
    outputs: dict[str, _Items]
    iterated: frozenset[str]
    """The lists that are gone through item by item here."""

    def visit(
        self, body: Body, entry: _Items, at: Location
    ) -> Generator[Problem, None, "_Forecast"]:
        """Yield the warnings of a list of steps, and return what is known after it."""
        here = replace(self, outputs=dict(self.outputs))
        positions = {id_: position for position, id_ in enumerate(body.steps)}
        for id_, node in body.graph.nodes.items():
            step, place = body.steps[id_], (*at, "steps", positions[id_])
            parents = {edge.source for edge in node.after}
            inputs = [entry if each == START else here.outputs[each] for each in parents]
            items = here._items_of(step, inputs[0] if len(inputs) == 1 else _Items())
            yield from here.warnings(step.mentions(), place)
            yield from here._iterating(items).warnings(step.item_mentions(), place)
            if isinstance(step, ContainerStep):
                inside = here._iterating(items) if isinstance(step, MapStep) else here
                inside = yield from inside.visit(step.body, _Items(), place)
                yield from inside.warnings(step.closing_mentions(), place)
            here.outputs[id_] = _output_of(id_, step, items)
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
        is_several = self.outputs.get(source, _Items()).is_several
        return source not in self.counted and (is_several or source in self.iterated)

    def _iterating(self, items: _Items) -> "_Forecast":
        return replace(self, iterated=self.iterated | items.sources)

    def _items_of(self, step: BaseStep, input_: _Items) -> _Items:
        """Return the items that a step works on: its input, unless it maps over others."""
        if not isinstance(step, MapStep) or step.plan.items is None:
            return input_
        if holds_variable(step.plan.items) and (path := whole_variable(step.plan.items)):
            source, position = _source_of(path)
            if source and len(path.segments) == position:
                return self.outputs.get(source, _Items())
        return _Items()


def _source_of(path: Path) -> tuple[str | None, int]:
    """Return the list of items that a path leads into, and how many segments name that list."""
    match path.root, path.segments:
        case "trigger", _:
            return START, 0
        case "steps", (str(id_), "output", *_):
            return START if id_ in START_IDS else id_, 2
    return None, 0


def _has_field(path: Path, position: int) -> bool:
    return any(isinstance(each, str) for each in path.segments[position : position + 1])


def _counted_lists(steps: list[Step]) -> Iterator[str]:
    decisions = (each for each in walk(steps) if isinstance(each, ComputeStep) and each.choices)
    for path in (path for step in decisions for path in step.paths):
        source, position = _source_of(path)
        if source and len(path.segments) == position:
            yield source
        elif path.root == "steps" and path.segments[1:2] == ("detail",):
            yield str(path.segments[0])


def _output_of(id_: str, step: BaseStep, input_: _Items) -> _Items:
    if not isinstance(step, ComputeStep) or step.flow is Flow.NEW:
        return _Items(frozenset([id_]), step.gives_several)
    # Keeping some items is also how an author picks one out of several.
    return _Items(input_.sources | {id_}, input_.is_several and step.flow is not Flow.SOME)
