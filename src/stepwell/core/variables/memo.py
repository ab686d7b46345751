"""Work on a large value that every item of a step would otherwise do again."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from stepwell.core.jsonvalue import Json, measure

T = TypeVar("T")

WORTH_KEEPING = 32
"""For a list with fewer members, the work is as cheap as remembering it."""
_SIZE_WORTH_KEEPING = 512
_MOST_VALUES = 32


class Memo:
    """A cache keyed by a value's identity, which is sound because a run's data is never changed.

    It forgets the value that was asked about longest ago. So what all items share stays, while
    what belongs to one item passes through.
    """

    def __init__(self) -> None:
        self._kept: OrderedDict[int, tuple[object, dict[Hashable, Any]]] = OrderedDict()

    def of(self, value: object, purpose: Hashable, work: Callable[[], T]) -> T:
        # Holding the value keeps its id from being given to another.
        _, results = self._kept[id(value)] = self._kept.pop(id(value), (value, {}))
        if len(self._kept) > _MOST_VALUES:
            self._kept.popitem(last=False)
        if purpose not in results:
            results[purpose] = work()
        result: T = results[purpose]
        return result

    def if_large(self, value: Json, purpose: Hashable, work: Callable[[], T]) -> T:
        """Do as `of` does for a value that is large at any depth, and else just do the work."""
        if isinstance(value, list) and len(value) == 1:
            # One item is put in a new list whenever it is read as items.
            value, purpose = value[0], (purpose, "alone")
        return self.of(value, purpose, work) if self.is_worthwhile(value) else work()

    def is_worthwhile(self, value: Json) -> bool:
        if isinstance(value, str):
            return len(value) > _SIZE_WORTH_KEEPING
        return isinstance(value, list | dict) and (
            len(value) >= WORTH_KEEPING
            or id(value) in self._kept
            or measure(value, _SIZE_WORTH_KEEPING)[0] > _SIZE_WORTH_KEEPING
        )
