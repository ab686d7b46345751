"""Proposing an input from what an automation reads of its trigger.

Each variable is followed through shapes instead of values, and leaves behind the keys and indexes
that it needs. Steps that pass their input on share its shape, which is how `item.total` in a
filter comes to describe the trigger.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem

from stepwell.core import limits
from stepwell.core.conditions.model import Comparison
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.samples import TIME, Clues
from stepwell.core.errors import Invalid
from stepwell.core.graph import START
from stepwell.core.jsonvalue import Json, measure
from stepwell.core.steps.base import START_IDS, BaseStep, Flow
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import ContainerStep, MapStep, RepeatStep
from stepwell.core.variables.syntax import (
    Every,
    Mention,
    Path,
    Segment,
    holds_variable,
    mentions_in,
    whole_variable,
)

_LONGEST_LIST = 1000
_TOO_LARGE = "The variables reach too far into the trigger to propose demo data. Write it by hand."


@dataclass(eq=False)
class _Shape:
    """What is asked of one value. All the members of a list share one shape."""

    fields: dict[str, "_Shape"] = field(default_factory=dict)
    member: "_Shape | None" = None
    length: int = 1
    is_items: bool = False
    """Whether this is a list whose only item's fields are read without an index."""
    clues: Clues = field(default_factory=Clues)

    @classmethod
    def items(cls, member: "_Shape | None" = None) -> "_Shape":
        return cls(member=member or cls(), is_items=True)

    @property
    def each(self) -> "_Shape":
        self.member = self.member or _Shape()
        return self.member

    def at(self, segments: Iterable[Segment]) -> "_Shape":
        shape, mappings = self, 0
        for segment in segments:
            if isinstance(segment, str):
                shape = (shape.each if shape.is_items else shape).fields.setdefault(
                    segment, _Shape()
                )
                continue
            if segment is Every.ITEM:
                mappings += 1
            else:
                shape.length = max(shape.length, segment + 1, -segment)
            shape = shape.each
        for _ in range(mappings):
            shape = _Shape(member=shape)
        return shape

    def sample(self, name: str, depth: int = 0) -> Json:
        if depth > limits.NESTING // 2 or self.length > _LONGEST_LIST:
            raise Invalid(_TOO_LARGE)
        if self.fields:
            # A for_each takes an object as its one item.
            fields = {**(self.member.fields if self.member else {}), **self.fields}
            return {key: each.sample(key, depth + 1) for key, each in fields.items()}
        if self.member:
            return [self.member.sample(name, depth + 1)] * self.length
        return self.clues.sample(name)


Roots = Mapping[str, _Shape]


def propose_demo_data(automation: Automation) -> Json:
    """Propose an object, or a list where several items are read. Raises Invalid."""
    trigger = _Shape.items()
    steps = _Shape({id_: _Shape({"output": trigger}) for id_ in START_IDS})
    roots = _visit_body(automation.body, trigger, {"trigger": trigger, "steps": steps})
    if automation.concurrency:
        _read(mentions_in(automation.concurrency.key), None, roots)
    _read(mentions_in(automation.trigger.response_template), None, roots)
    items = trigger.sample("item")
    if measure(items, limits.MIB)[0] > limits.MIB:
        raise Invalid(_TOO_LARGE)
    if trigger.each.fields:
        return items[0] if len(items) == 1 else items
    return items if trigger.each.member or trigger.each.clues or len(items) > 1 else {}


def _visit_body(body: Body, entry: _Shape, outer: Roots) -> Roots:
    """Follow a list of steps, and return what a place after the last step sees."""
    steps = _Shape(dict(outer["steps"].fields))
    roots, outputs = {**outer, "steps": steps}, {START: entry}
    for id_, node in body.graph.nodes.items():
        first, *others = (outputs[edge.source] for edge in node.after)
        is_plain = all(each.member is first.member for each in others)
        outputs[id_] = _visit(body.steps[id_], first if is_plain else _Shape.items(), roots)
        steps.fields[id_] = _Shape({"output": outputs[id_]})
    return roots


def _visit(step: BaseStep, input_: _Shape, roots: Roots) -> _Shape:
    """Follow a step's variables, and return the shape of its output."""
    written, with_item = step.as_written(), {**roots, "item": input_.each}
    _read(step.mentions(), written, roots)
    _read(step.item_mentions(), written, with_item)
    match step:
        case MapStep(plan=mapped):
            item = (input_ if mapped.items is None else _shape_of(mapped.items, roots)).each
            names = dict.fromkeys(step.names, item)
            return _visit_container(step, _Shape.items(item), {**roots, **names})
        case RepeatStep(plan=repeated):
            initial = _shape_of(repeated.initial, roots)
            previous = _Shape.items(initial.member or initial)
            entry = input_ if repeated.initial is None else previous
            return _visit_container(step, entry, {**roots, "loop": _Shape({"previous": previous})})
    if step.flow in (Flow.SAME, Flow.SOME):
        return input_
    scope = with_item if any(step.item_mentions()) else roots
    return _Shape.items(_shape_of(step.item_template, scope))


def _visit_container(step: ContainerStep, entry: _Shape, outer: Roots) -> _Shape:
    roots = _visit_body(step.body, entry, outer)
    _read(step.closing_mentions(), step.as_written(), roots)
    return _Shape.items(roots["steps"].at([step.body.last, "output"]).each)


def _follow(path: Path, roots: Roots) -> _Shape:
    return roots.get(path.root, _Shape()).at(path.segments)


def _shape_of(template: Json, roots: Roots) -> _Shape:
    path = whole_variable(template) if holds_variable(template) else None
    if path and all(each.name == "default" for each in path.filters):
        return _follow(path, roots)
    if isinstance(template, dict):
        return _Shape({key: _shape_of(each, roots) for key, each in template.items()})
    if isinstance(template, list) and template:
        return _Shape(member=_shape_of(template[0], roots))
    return _Shape()


def _read(mentions: Iterable[Mention], written: Json, roots: Roots) -> None:
    for mention in mentions:
        for position, path in enumerate(mention.paths()):
            shape = _follow(path, roots)
            _filter(shape, path)
            if mention.is_bare:
                comparison = reduce(getitem, mention.location[:-1], written)
                _compare(shape, Comparison.model_validate(comparison), roots)
            elif position == 0 and mention.text.lstrip().startswith("{{"):
                shape.clues.targets += [
                    key for key in mention.location[-1:] if isinstance(key, str)
                ]


def _filter(shape: _Shape, path: Path) -> None:
    match next((each.name for each in path.filters if each.name != "default"), None):
        case "join":
            shape.member = shape.each
        case "round":
            shape.clues.examples.append(1.5)
        case "date":
            shape.clues.examples.append(TIME)
        case "length":
            shape.clues.examples.append("example")
    shape.clues.examples += [
        each.arguments[0]
        for each in path.filters[:1]
        if each.name == "default" and each.arguments[0]
    ]


def _compare(shape: _Shape, comparison: Comparison, roots: Roots) -> None:
    if not comparison.is_constant:
        other = _shape_of(comparison.value, roots)
        for side in (shape, other.each if comparison.positive == "in" else other):
            side.clues.compare_with_unknown(comparison)
    elif comparison.op in ("lengthGt", "lengthEq") and isinstance(comparison.value, int):
        # Several items would make `trigger.field` fail.
        if not shape.is_items:
            shape.length = max(shape.length, comparison.value + (comparison.op == "lengthGt"))
        shape.member = shape.each
    elif shape.member and comparison.op == "contains":
        shape.member.clues.comparisons.append(comparison.model_copy(update={"op": "eq"}))
    else:
        shape.clues.comparisons.append(comparison)
