"""Giving variables their values. Only definitions are read for variables; data never is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.file_references import is_file_reference
from stepwell.core.jsonvalue import Json, as_items, as_text, describe, output_too_large
from stepwell.core.notes import Notes
from stepwell.core.phrases import count
from stepwell.core.variables.filters import Filter, UnsuitableValue
from stepwell.core.variables.gaps import Gap, Lack, gap_of, gap_within, marked, worst
from stepwell.core.variables.memo import Memo
from stepwell.core.variables.syntax import (
    Every,
    Path,
    Segment,
    holds_variable,
    parse_text,
    whole_variable,
)

T = TypeVar("T")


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
                value = self._apply(each, value)
                misses = [value] if isinstance(value, Unresolved) else misses
        return value, misses

    def _apply(self, filter_: Filter, value: Json) -> Json | Unresolved:
        work = partial(_filtered, value, filter_)
        is_instant = filter_.name in ("default", "length")
        return work() if is_instant else self.memo.if_large(value, filter_, work)

    def _ask(self, question: Callable[[Json], T], value: Json) -> T:
        """Ask something that takes a search of the whole value."""
        return self.memo.if_large(value, question, partial(question, value))

    def _follow(
        self, value: Json, path: Path, start: int
    ) -> tuple[Json | Unresolved, list[Unresolved]]:
        """Return the value and what was missing: itself, or members that `[*]` mapped to null."""
        for position in range(start, len(path.segments)):
            if isinstance(value, Unresolved):
                break
            segment = path.segments[position]
            if isinstance(value, Items) and not isinstance(segment, str):
                value = value.members
            if segment is Every.ITEM and isinstance(value, list):
                work = partial(self._map, value, path, position + 1)
                if Every.ITEM in path.segments[:position]:  # The outer list's result is kept.
                    return work()
                return self.memo.if_large(value, (path.root, path.segments, position), work)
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
            if not path:
                return self.interpolate(template)
            value = self.read(path)
            if path.filters and isinstance(value, str):  # The filters have made new text.
                return marked(value, self.gap_at(path))
            return value
        if isinstance(template, list):
            members = map(self.resolve, template)
            return [None if isinstance(each, Unresolved) else each for each in members]
        if isinstance(template, dict):
            return self._resolve_object(template)
        return template

    def _resolve_object(self, template: dict[str, Json]) -> Json:
        kept, gap = {}, None
        for key, member in template.items():
            if isinstance(value := self.resolve(member), Unresolved):
                gap = _unresolved_gap(member.strip(), value)
            else:
                kept[key] = value
        return marked(kept, gap)

    def resolve_wholly(self, template: Json) -> Json | Unresolved:
        """Fill in a template, which is unresolved as a whole if any variable in it is.

        This is for places where part of a value would be a wrong value.
        """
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
        if isinstance(value, list | dict):
            return self._ask(as_text, value)
        return path.last_format.in_text(value) if path.last_format else as_text(value)

    def interpolate(self, template: str, escape: Callable[[str], str] = str) -> str:
        """Fill in a template as text. `escape` applies only to what the variables give."""
        gaps = []

        def piece_for(path: Path) -> str:
            text = self.text_of(path)
            # Most text shows at a glance that it is sound, and needs no second look.
            if path.filters or gap_of(text) or text.lstrip()[:1] in ("", "[", "{"):
                gaps.append(self.gap_at(path))
            return escape(text)

        parts = parse_text(template)
        text = joined(part if isinstance(part, str) else piece_for(part) for part in parts)
        return marked(text, worst(gaps))

    def gap_at(self, path: Path, *, in_members: bool = True) -> Gap | None:
        """Say why a variable has no whole value, unless its author made it optional.

        `in_members` is for a list or an object whose members each stand for a parameter.
        """
        variable = f"{{{{{path.text}}}}}"
        if misses := self.trace(path)[1]:
            return _unresolved_gap(variable, misses[0])
        if inherited := self.gap_carried_by(path):
            return inherited
        if path.is_optional:
            return None
        # A filter can disguise a gap, as `json` does null, so what each one is given counts too.
        names = [each.name for each in path.filters]
        for applied in range(len(names) + 1):
            if {"default", "length"}.isdisjoint(names[applied:]):
                value = self.trace(path.before_filter(applied))[0]
                if emptiness := emptiness_of(value):
                    lack = Lack.NULL if value is None else Lack.BLANK
                    return Gap(lack, f"{variable} is {emptiness}")
                if in_members and "json" not in names[applied:] and self._ask(holds_empty, value):
                    return Gap(Lack.BLANK, f"{variable} holds a value that is null or blank")
        return None

    def gap_carried_by(self, path: Path) -> Gap | None:
        """Return the gap that an earlier step left in what a variable reads."""
        names = {each.name for each in path.filters}
        value = None if "length" in names else self.trace(path.before_filter(0))[0]
        return None if "default" in names and value == "" else self._ask(gap_within, value)


def emptiness_of(value: Json) -> str | None:
    if value is None:
        return "null"
    if isinstance(value, str):
        return None if value.strip() else "blank"
    return "empty" if value in ([], {}) else None


def holds_empty(value: Json) -> bool:
    members = list(value.values()) if isinstance(value, dict) else value
    return isinstance(members, list) and any(
        emptiness_of(each) or holds_empty(each) for each in members
    )


def _unresolved_gap(variable: str, miss: Unresolved) -> Gap:
    return Gap(Lack.UNRESOLVED, f"{variable} is unresolved: {miss.reason.rstrip('.')}")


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
    except UnsuitableValue as wanted:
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
