"""The latest changes to records, as the database's triggers announce them.

PostgreSQL gives every listener the same notifications in the same order. So a transaction's id
marks a place that any API process can go on from.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from uuid import UUID

CHANNEL = "stepwell_changed"
"""A notification is a transaction's id, a space, and lines of "KIND ID"."""
ENDED = "ended"
"""The kind of hint that tells of an execution's end."""
RESET = "reset"
"""The kind of hint that tells that others were lost."""
KEPT = 20_000


class Changed(NamedTuple):
    transaction: str
    kind: str
    id: str


def changes_in(notification: str) -> list[Changed]:
    transaction, _, hints = notification.partition(" ")
    return [Changed(transaction, *hint.partition(" ")[::2]) for hint in hints.split("\n")]


class Changes:
    """A bounded log of the latest changes.

    All readers share it, and each holds only a position, so a slow one costs no memory.
    """

    def __init__(self, kept: int = KEPT) -> None:
        self._latest: deque[Changed] = deque(maxlen=kept)
        self._moved = asyncio.Event()
        self.position = 0
        self.is_closed = False
        self.readers: Counter[UUID] = Counter()
        """The number of streams that each account has open."""

    @property
    def mark(self) -> str:
        """Return the present position in a form that other processes know too."""
        return self._latest[-1].transaction if self._latest else ""

    def position_of(self, mark: str) -> int | None:
        """Return the position at which a mark's transaction starts, or None if it is not kept.

        It is the start, since a reader may have been given only part of the transaction.
        """
        for index, each in enumerate(self._latest):
            if each.transaction == mark:
                is_cut = index == 0 and len(self._latest) == self._latest.maxlen
                return None if is_cut else self.position - len(self._latest) + index
        return None

    def since(self, position: int | None) -> list[Changed] | None:
        """Return the changes after a position, or None if some of them are not kept."""
        if position is None or (behind := self.position - position) > len(self._latest):
            return None
        return list(islice(reversed(self._latest), behind))[::-1]

    async def wait_beyond(self, position: int, seconds: float) -> None:
        if position == self.position:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._moved.wait(), seconds)

    def add(self, changes: Sequence[Changed]) -> None:
        self._latest.extend(changes)
        self._move(len(changes))

    def forget(self) -> None:
        """Forget all changes, because some were missed and no reader can go on from where it is."""
        self._latest.clear()
        self._move()

    def close(self) -> None:
        self.is_closed = True
        self._move()

    def _move(self, places: int = 1) -> None:
        self.position += places
        self._moved.set()
        self._moved = asyncio.Event()
