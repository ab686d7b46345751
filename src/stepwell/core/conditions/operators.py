"""The positive operators. Each negative one is the opposite of its positive, and has no code."""

import dataclasses
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from stepwell.core import conversions as values
from stepwell.core.conversions import to_boolean, to_instant, to_number
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, describe, type_of
from stepwell.core.variables.memo import WORTH_KEEPING, Memo

_READERS: dict[str, Callable[[Json], Any]] = {
    "string": values.to_string,
    "number": values.to_number,
    "boolean": values.to_boolean,
    "datetime": values.to_instant,
    "list": lambda value: value if isinstance(value, list) else None,
    "object": lambda value: value if isinstance(value, dict) else None,
}
_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_LENGTHS = {"lengthEq": operator.eq, "lengthGt": operator.gt, "lengthLt": operator.lt}
_INSTANT = ("empty", "exists", *_LENGTHS)


class Mismatch(Exception):
    """A side of a comparison cannot be read as the type that it needs."""

    def __init__(self, wanted: str, advice: str = "") -> None:
        self.wanted = wanted
        self.advice = advice


def is_empty(value: Json) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


@dataclass(frozen=True)
class Comparer:
    is_strict: bool = False
    case_sensitive: bool = True
    declared_type: str | None = None
    memo: Memo = dataclasses.field(default_factory=Memo)

    def holds(self, op: str, field: Json, value: Json) -> bool:
        """Say whether a positive operator holds between a field and a value. Raises Mismatch."""
        if op in _INSTANT or not self.memo.is_worthwhile(field):
            return self._decide(op, field, value)
        test = (op, self.is_strict, self.case_sensitive, self.declared_type)
        verdicts = self.memo.if_large(field, test, Memo)
        return verdicts.of(value, test, lambda: self._decide(op, field, value))

    def _decide(self, op: str, field: Json, value: Json) -> bool:
        if op in _ORDERINGS:
            wanted = self.declared_type or _ordered_type(field, value)
            if wanted not in ("number", "datetime", "string"):
                raise Mismatch("number")
            return bool(_ORDERINGS[op](self._read(field, wanted), self._read(value, wanted)))
        if op in _LENGTHS or (op == "empty" and self.is_strict):
            field = self._as_declared(field)
        if op in _LENGTHS:
            if not isinstance(field, str | list | dict | None):
                raise Mismatch("list")
            return bool(_LENGTHS[op](len(field or ()), self._read(value, "number")))
        return _OTHERS[op](self, field, value)

    def _read(self, value: Json, wanted: str) -> Any:
        native = "string" if wanted == "datetime" else wanted
        result = None if self.is_strict and type_of(value) != native else _READERS[wanted](value)
        if result is None:
            raise Mismatch(wanted)
        return self._fold(result) if wanted == "string" else result

    def _as_declared(self, field: Json) -> Json:
        """Read the field as the declared `type`, for operators that take text, lists or objects."""
        if field is None or self.declared_type not in ("string", "list", "object"):
            return field
        return replace(self, case_sensitive=True)._read(field, self.declared_type)

    def _fold(self, text: str) -> str:
        return text if self.case_sensitive else self.memo.if_large(text, "folded", text.casefold)

    def _equal(self, field: Json, value: Json) -> bool:
        if field is None or value is None:
            return field is value
        wanted = self.declared_type or self._equated_type(field, value)
        return self._same(self._read(field, wanted), self._read(value, wanted))

    def _equated_type(self, field: Json, value: Json) -> str:
        if not isinstance(value, str):
            return type_of(value)
        if isinstance(field, int | float) and not self.is_strict:
            return type_of(field)
        are_times = values.to_instant(value) is not None and values.to_instant(field) is not None
        return "datetime" if are_times else "string"

    def _same(self, one: Any, other: Any) -> bool:
        """Compare at every depth, with no conversion. Python's own `==` says that true is 1."""
        if isinstance(one, list) and isinstance(other, list):
            return len(one) == len(other) and all(map(self._same, one, other))
        if isinstance(one, dict) and isinstance(other, dict):
            return one.keys() == other.keys() and all(
                map(self._same, one.values(), map(other.get, one))
            )
        if isinstance(one, str) and isinstance(other, str):
            return self._fold(one) == self._fold(other)
        return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)

    def _any_equal(self, pairs: Iterable[tuple[Json, Json]]) -> bool:
        """Say whether any pair is equal.

        A mixed list is no mismatch, as long as one of its members can be compared.
        """
        mismatch, was_comparable = None, False
        for field, value in pairs:
            try:
                if self._equal(field, value):
                    return True
                was_comparable |= field is not None and value is not None
            except Mismatch as error:
                mismatch = error
        if mismatch and not was_comparable:
            raise mismatch
        return False

    def _is_in(self, field: Json, value: Json) -> bool:
        members = self._candidates(self._read(value, "list"), field)
        with _advising(field, members):
            return self._for_members()._any_equal((field, member) for member in members)

    def _contains(self, field: Json, value: Json) -> bool:
        if isinstance(field, dict) and self.declared_type != "list":
            keys = (
                field
                if self.case_sensitive
                else self.memo.of(field, "folded", lambda: set(map(self._fold, field)))
            )
            return self._read(value, "string") in keys
        if not isinstance(field, list) and self.declared_type != "list":
            return self._read(value, "string") in self._read(field, "string")
        members = self._candidates(self._read(field, "list"), value)
        with _advising(value, members):
            return self._for_members()._any_equal((member, value) for member in members)

    def _candidates(self, members: list[Json], sought: Json) -> list[Json]:
        if len(members) < WORTH_KEEPING:
            return members
        return self.memo.of(members, _MemberIndex, lambda: _MemberIndex(members)).candidates(sought)

    def _for_members(self) -> "Comparer":
        return replace(self, declared_type=None) if self.declared_type == "list" else self

    def _starts_with(self, field: Json, value: Json) -> bool:
        return bool(self._read(field, "string").startswith(self._read(value, "string")))

    def _ends_with(self, field: Json, value: Json) -> bool:
        return bool(self._read(field, "string").endswith(self._read(value, "string")))

    def _matches(self, field: Json, value: Json) -> bool:
        as_written = replace(self, case_sensitive=True)
        try:
            pattern = values.compile_pattern(as_written._read(value, "string"), self.case_sensitive)
        except ValueError as error:
            message = f"The regular expression is not valid RE2: {error}."
            raise Failure("invalid_regex", message) from None
        return bool(pattern.search(as_written._read(field, "string").encode(errors="replace")))

    def _is_before(self, field: Json, value: Json) -> bool:
        return bool(self._read(field, "datetime") < self._read(value, "datetime"))


@contextmanager
def _advising(sought: Json, members: list[Json]) -> Iterator[None]:
    """Add the cure to a mismatch that comes of searching a list of objects."""
    try:
        yield
    except Mismatch as error:
        if any(isinstance(member, dict) for member in members):
            error.advice = (
                f" It looks for {describe(sought)} in a list of objects: "
                "name a field of theirs, as in labels[*].name."
            )
        raise


def _ordered_type(field: Json, value: Json) -> str:
    if not isinstance(value, str) or values.to_number(value) is not None:
        return "number"
    if values.to_instant(value) is not None:
        return "datetime"
    return "string" if isinstance(field, str) else "number"


_OTHERS: dict[str, Callable[[Comparer, Json, Json], bool]] = {
    "eq": Comparer._equal,
    "in": Comparer._is_in,
    "contains": Comparer._contains,
    "startsWith": Comparer._starts_with,
    "endsWith": Comparer._ends_with,
    "regex": Comparer._matches,
    "before": Comparer._is_before,
    "after": lambda comparer, field, value: comparer._is_before(value, field),
    "empty": lambda _comparer, field, _value: is_empty(field),
    "exists": lambda _comparer, field, _value: field is not None,
}


class _MemberIndex:
    """A long list's members, grouped so that a value need not be compared with every one."""

    def __init__(self, members: list[Json]) -> None:
        self._alike: dict[Hashable, dict[str, Json]] = {}
        samples: dict[Hashable, Json] = {}
        for member in members:
            reading, key = _likeness(member)
            self._alike.setdefault(key, {})[repr(member)] = member
            samples.setdefault((type_of(member), reading), member)
        self._samples = list(samples.values())

    def candidates(self, sought: Json) -> list[Json]:
        """Return the members that could equal a value, and one of each sort to show a mismatch."""
        return [*self._alike.get(_likeness(sought)[1], {}).values(), *self._samples]


def _likeness(value: Json) -> tuple[str, Hashable]:
    """Return what a value can be read as, and a key that any value which may equal it shares."""
    if isinstance(value, list):
        return "list", tuple(map(_likeness, value))
    if isinstance(value, dict):
        return "object", frozenset((key, _likeness(member)) for key, member in value.items())
    folded = value.casefold() if isinstance(value, str) else value
    for read in (to_number, to_boolean, to_instant):
        if (key := read(folded)) is not None:
            return read.__name__, key
    return "itself", folded
