"""Work on a long list that every item of a step would otherwise do again."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

WORTH_KEEPING = 32
"""For a list with fewer members, the work is as cheap as remembering it."""
_MOST_KEPT = 32


class Memo:
    """A cache keyed by a value's identity, which is sound because a run's data is never changed."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, Hashable], tuple[object, Any]] = {}

    def of(self, value: object, purpose: Hashable, work: Callable[[], T]) -> T:
        key = (id(value), purpose)
        if (entry := self._kept.get(key)) is None:
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            # Holding the value keeps its id from being given to another.
            entry = self._kept[key] = (value, work())
        result: T = entry[1]
        return result
