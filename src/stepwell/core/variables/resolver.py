"""Giving variables their values. Only definitions are read for variables; data never is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.file_references import is_file_reference
from stepwell.core.jsonvalue import Json, as_items, as_text, describe, output_too_large
from stepwell.core.notes import Notes
from stepwell.core.phrases import count
from stepwell.core.variables.filters import Filter, Unsuitable
from stepwell.core.variables.memo import WORTH_KEEPING, Memo
from stepwell.core.variables.syntax import (
    Every,
    Path,
    Segment,
    holds_variable,
    parse_text,
    whole_variable,
)


@dataclass(frozen=True)
class Items:
    """A list whose fields can be read without an index when it holds exactly one item."""

    members: list[Json]


@dataclass(frozen=True)
class Unresolved:
    reason: str


@dataclass(frozen=True)
class Ambiguous(Unresolved):
    """A field of several items, read with no index. That is a mistake, and not missing data."""


@dataclass(frozen=True)
class Variables:
    """The values in scope for one step."""

    roots: Mapping[str, Json]
    notes: Notes
    is_strict: bool = False
    memo: Memo = field(default_factory=Memo)

    def with_item(self, item: Json) -> "Variables":
        return Variables({**self.roots, "item": item}, self.notes, self.is_strict, self.memo)

    def read(self, path: Path, *, quietly: bool = False) -> Json | Unresolved:
        """Give a variable's value. Raises Failure if it reads a field of several items."""
        value, misses = self.trace(path)
        if mistake := next((each for each in misses if isinstance(each, Ambiguous)), None):
            raise Failure("several_items", mistake.reason, is_permanent=True)
        for unresolved in () if quietly else misses:
            self._report(path, unresolved)
        return value

    def look_up(self, path: Path, *, quietly: bool = False) -> Json | Unresolved:
        """Probe data of any shape: unlike in `read`, a field of several items is unresolved."""
        value, misses = self.trace(path)
        for unresolved in () if quietly else misses:
            self._report(path, unresolved)
        return value

    def trace(self, path: Path) -> tuple[Json | Unresolved, list[Unresolved]]:
        """Give a variable's value and all that was missing on the way, and report nothing."""
        value, misses = self._follow(self.roots[path.root], path, 0)
        if any(isinstance(each, Ambiguous) for each in misses):
            return value, misses
        for each in path.filters:
            if each.name == "default" and isinstance(value, Unresolved):
                value, misses = None, []
            if not isinstance(value, Unresolved):
                value = _filtered(value, each)
                misses = [value] if isinstance(value, Unresolved) else misses
        return value, misses

    def _follow(
        self, value: Json, path: Path, start: int
    ) -> tuple[Json | Unresolved, list[Unresolved]]:
        """The value, and what was missing on the way: it, or members that `[*]` mapped to null."""
        for position in range(start, len(path.segments)):
            if isinstance(value, Unresolved):
                break
            segment = path.segments[position]
            if isinstance(value, Items) and not isinstance(segment, str):
                value = value.members
            if segment is Every.ITEM and isinstance(value, list):
                work = partial(self._map, value, path, position + 1)
                return (
                    work()
                    if len(value) < WORTH_KEEPING
                    else self.memo.of(value, (path, position), work)
                )
            members = value.members if isinstance(value, Items) else value
            if isinstance(segment, str) and isinstance(members, list) and len(members) > 1:
                value = Ambiguous(explain_several(path, position, f"has {len(members)} items"))
                break
            value = _member(value, segment)
            if isinstance(value, _Miss):
                value = Unresolved(f"{path.up_to(position)} {value.predicate}")
        if isinstance(value, Unresolved):
            return value, [value]
        return value.members if isinstance(value, Items) else value, []

    def _map(self, members: list[Json], path: Path, start: int) -> tuple[Json, list[Unresolved]]:
        results = [self._follow(member, path, start) for member in members]
        misses = dict.fromkeys(miss for _, some in results for miss in some)
        return [None if isinstance(value, Unresolved) else value for value, _ in results], list(
            misses
        )

    def _report(self, path: Path, unresolved: Unresolved) -> None:
        message = f"{{{{{path.text}}}}} is unresolved: {unresolved.reason.rstrip('.')}."
        if self.is_strict:
            raise Failure("unresolved_variable", message)
        self.notes.warn(message)

    def resolve(self, template: Json) -> Json | Unresolved:
        """Fill in every variable. Only a template that is one whole variable can be unresolved."""
        if holds_variable(template):
            path = whole_variable(template)
            return self.read(path) if path else self.interpolate(template)
        if isinstance(template, list):
            members = map(self.resolve, template)
            return [None if isinstance(each, Unresolved) else each for each in members]
        if isinstance(template, dict):
            pairs = zip(template, map(self.resolve, template.values()), strict=True)
            return {key: each for key, each in pairs if not isinstance(each, Unresolved)}
        return template

    def resolve_wholly(self, template: Json) -> Json | Unresolved:
        """Unresolved if any variable in it is: for where part of a value would be a wrong one."""
        own = replace(self, notes=Notes())
        value = own.resolve(template)
        for warning in own.notes.warnings:
            self.notes.warn(warning)
        return Unresolved(own.notes.warnings[0]) if own.notes.warnings else value

    def text_of(self, path: Path) -> str:
        value = self.read(path)
        if isinstance(value, Unresolved):
            return ""
        if not path.filters and any(map(is_file_reference, as_items(value)[:1])):
            self._report(path, Unresolved("text takes only a file's .name, .size or .mime"))
            return ""
        return path.last_format.in_text(value) if path.last_format else as_text(value)

    def interpolate(self, template: str, escape: Callable[[str], str] = str) -> str:
        """Always text. `escape` is for what the variables give, and not for what is around them."""
        return joined(
            part if isinstance(part, str) else escape(self.text_of(part))
            for part in parse_text(template)
        )


def joined(pieces: Iterable[str]) -> str:
    """Join pieces of text, and fail as soon as they pass the limit on an output."""
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        if (length := length + len(piece)) > limits.OUTPUT_BYTES:
            raise output_too_large()
    return "".join(kept)


def explain_several(path: Path, position: int, predicate: str) -> str:
    """Say how to mend a path whose segment at `position` is a field of several items."""
    list_ = path.up_to(position)
    rest = path.up_to(len(path.segments)).removeprefix(list_)
    return (
        f"{list_} {predicate}, so {list_}{rest} needs an index: {list_}[0]{rest} is the first, and "
        f"{list_}[*]{rest} is a list of all. To go item by item, write item{rest} in a filter, in "
        'a set with "perItem: true", or inside a for_each.'
    )


def _filtered(value: Json, filter_: Filter) -> Json | Unresolved:
    try:
        return filter_.apply(value)
    except Unsuitable as wanted:
        return Unresolved(f'"{filter_.name}" needs {wanted}, and was given {describe(value)}')


@dataclass(frozen=True)
class _Miss:
    predicate: str


def _member(value: Json, segment: Segment) -> Json | Unresolved | _Miss:
    if isinstance(value, Items):
        if not value.members:
            return _Miss(f"has {count(0, 'item')}")
        value = value.members[0]
    if isinstance(segment, str) and isinstance(value, dict):
        return value[segment] if segment in value else _Miss(f'has no "{segment}"')
    if isinstance(segment, int) and isinstance(value, list):
        in_range = -len(value) <= segment < len(value)
        return value[segment] if in_range else _Miss(f"has {count(len(value), 'item')}")
    if isinstance(value, list):
        return _Miss("is a list, so it needs an index such as [0], or [*]")
    wanted = "an object" if isinstance(segment, str) else "a list"
    return _Miss(f"is {describe(value)}, not {wanted}")
