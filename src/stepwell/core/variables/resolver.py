"""Giving variables their values. Only definitions are read for variables; data never is."""

from collections.abc import Callable, Mapping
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
class Variables:
    """The values in scope for one step."""

    roots: Mapping[str, Json]
    notes: Notes
    is_strict: bool = False
    memo: Memo = field(default_factory=Memo)

    def with_item(self, item: Json) -> "Variables":
        return Variables({**self.roots, "item": item}, self.notes, self.is_strict, self.memo)

    def look_up(self, path: Path, *, quietly: bool = False) -> Json | Unresolved:
        value, misses = self._follow(self.roots[path.root], path, 0)
        for each in path.filters:
            if each.name == "default" and isinstance(value, Unresolved):
                value, misses = None, []
            if not isinstance(value, Unresolved):
                value = _filtered(value, each)
                misses = [value] if isinstance(value, Unresolved) else misses
        for unresolved in () if quietly else misses:
            self._report(path, unresolved)
        return value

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
        message = f"{{{{{path.text}}}}} is unresolved: {unresolved.reason}."
        if self.is_strict:
            raise Failure("unresolved_variable", message)
        self.notes.warn(message)

    def resolve(self, template: Json) -> Json | Unresolved:
        """Fill in every variable. Only a template that is one whole variable can be unresolved."""
        if holds_variable(template):
            path = whole_variable(template)
            return self.look_up(path) if path else self.interpolate(template)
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
        value = self.look_up(path)
        if isinstance(value, Unresolved):
            return ""
        if not path.filters and any(map(is_file_reference, as_items(value)[:1])):
            self._report(path, Unresolved("text takes only a file's .name, .size or .mime"))
            return ""
        formats = [each for each in path.filters if each.name != "default"]
        return formats[-1].in_text(value) if formats else as_text(value)

    def interpolate(self, template: str, escape: Callable[[str], str] = str) -> str:
        """Always text. `escape` is for what the variables give, and not for what is around them."""
        pieces, length = [], 0
        for part in parse_text(template):
            pieces.append(part if isinstance(part, str) else escape(self.text_of(part)))
            length += len(pieces[-1])
            if length > limits.OUTPUT_BYTES:
                raise output_too_large()
        return "".join(pieces)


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
        if len(value.members) != 1:
            advice = ", so it needs an index such as [0], or [*]" if value.members else ""
            return _Miss(f"has {count(len(value.members), 'item')}{advice}")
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
