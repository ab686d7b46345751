"""Values that were put together while a variable had no value, and that remember it.

`users/{{id}}` with no id is the plain text `users/`, which no later step could tell from one that
was meant. So such text, and an object that lost a key, is an instance of a subclass that carries
its `Gap`. It is the same JSON in every other way, and the mark goes wherever the value goes.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar
from weakref import WeakValueDictionary

from stepwell.core.errors import Location
from stepwell.core.jsonvalue import Json

Markable = TypeVar("Markable", str, dict[str, Json])


class Lack(IntEnum):
    """What a variable had in place of a value, from the mildest to the worst. It is stored."""

    BLANK = 1
    NULL = 2
    UNRESOLVED = 3


@dataclass(frozen=True)
class Gap:
    lack: Lack
    reason: str
    """Words that name the variable, as in `{{trigger.id}} is null`, and never hold a value."""


class _MarkedText(str):
    gap: Gap


class _MarkedObject(dict[str, Json]):
    gap: Gap


_in_use: WeakValueDictionary[tuple[Lack, str], Gap] = WeakValueDictionary()
"""The gaps that some value carries. While there is none, no value needs to be searched."""


def marked(value: Markable, gap: Gap | None) -> Markable:
    """Return an equal value that carries the gap, if there is one."""
    if gap is None:
        return value
    copy = _MarkedText(value) if isinstance(value, str) else _MarkedObject(value)
    copy.gap = _in_use.setdefault((gap.lack, gap.reason), gap)
    return copy


def gap_of(value: Json) -> Gap | None:
    """Return the gap of this value itself, whatever its members have."""
    return value.gap if isinstance(value, _MarkedText | _MarkedObject) else None


def gap_within(value: Json) -> Gap | None:
    """Return the worst gap in a value, at any depth."""
    return worst(gap for _, gap in _located(value, ())) if _in_use else None


def worst(gaps: Iterable[Gap | None]) -> Gap | None:
    return max(filter(None, gaps), key=lambda gap: gap.lack, default=None)


def describe_gaps(value: Json) -> list[Json]:
    """Say as JSON where a value has gaps, so that `restore_gaps` can mark a decoded copy."""
    places: dict[Gap, list[Location]] = {}
    for location, gap in _located(value, ()) if _in_use else ():
        places.setdefault(gap, []).append(location)
    return [[gap.lack.value, gap.reason, locations] for gap, locations in places.items()]


def restore_gaps(value: Json, description: list[Json]) -> Json:
    """Mark a value that has just been decoded. It is changed in place, and must not be shared."""
    root = [value]
    for lack, reason, locations in description:
        gap = Gap(Lack(lack), reason)
        for location in locations:
            holder: Json = root
            key = 0
            with suppress(KeyError):  # Masking has changed a key.
                for segment in location:
                    holder, key = holder[key], segment
                holder[key] = marked(holder[key], gap)
    return root[0]


def _located(value: Json, location: Location) -> Iterator[tuple[Location, Gap]]:
    if gap := gap_of(value):
        yield location, gap
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(member, dict | list | _MarkedText):
                yield from _located(member, (*location, key))
