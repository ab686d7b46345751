"""Calling off the items of a failing `for_each` that are held back and have had no effect yet."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from stepwell.core.interpreter.state import StepState
from stepwell.core.interpreter.waiting import Waiting


class OpenItems:
    """Tells which of a loop's open items it must finish if it stops, and which it may drop."""

    def __init__(self, state: StepState) -> None:
        self.is_stopping = state.is_stopping
        self.held = set(state.held_items)
        """The items that a rate limit or a pause holds back before their first effect."""
        self._under_way = set(state.open_items) - self.held

    def is_called_off(self, index: int) -> bool:
        return self.is_stopping and index in self.held

    @contextmanager
    def working_on(self, index: int) -> Iterator[None]:
        self.held.discard(index)
        token = _ITEMS.set((*_ITEMS.get(), item := _Item(self)))
        try:
            if index in self._under_way:
                note_effect()
            yield
        except Waiting as waiting:
            is_held = waiting.held_by and not item.has_had_effect
            (self.held if is_held else self._under_way).add(index)
            raise
        finally:
            _ITEMS.reset(token)


@dataclass
class _Item:
    loop: OpenItems
    has_had_effect: bool = False


_ITEMS: ContextVar[tuple[_Item, ...]] = ContextVar("items", default=())
"""The items that the current work is inside of, from the outermost."""


def note_effect() -> None:
    """Note that the items around this work have begun an effect, and so must be finished."""
    for item in _ITEMS.get():
        item.has_had_effect = True


def is_called_off() -> bool:
    """Say whether a request that is being held back had better not be made at all."""
    return any(item.loop.is_stopping and not item.has_had_effect for item in _ITEMS.get())
