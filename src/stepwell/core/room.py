"""Budgets of bytes, one inside another, for which work can wait without deadlock."""

import asyncio
import math
from itertools import pairwise

_UNCOUNTED_BYTES = 32 * 1024


class Room:
    """The bytes that a worker, a definition, a leg or an item holds, with all that is inside it.

    Work keeps what it has while it waits for more, so a limit alone would deadlock. Therefore the
    first that does not fit is favoured, and may go past the limit. It can always finish, and then
    the next can. So a room is over its limit by at most what one item needs.
    """

    def __init__(self, around: "Room | None" = None, limit: float = math.inf) -> None:
        self.held = 0
        self._inwards: list[Room] = [*around._inwards, self] if around else [self]
        self._limit = limit
        self._uncounted = 0
        self._favoured: Room | None = None
        self._waiters: dict[asyncio.Event, tuple[Room, int]] = around._waiters if around else {}

    async def take(self, size: int) -> None:
        """Wait until there is room for these bytes, and hold them until this room is closed."""
        if self._uncounted + size < _UNCOUNTED_BYTES:
            self.add(size)
        elif not self._try_to_take(size):
            self._waiters[granted := asyncio.Event()] = self, size
            try:
                await granted.wait()
            finally:
                self._waiters.pop(granted, None)

    def add(self, size: int) -> None:
        """Hold bytes without waiting, since they are in memory already."""
        self._uncounted += size
        if self._uncounted >= _UNCOUNTED_BYTES:
            self._count(self._uncounted)
            self._uncounted = 0

    def close(self) -> None:
        """Give back all that this room holds, and let in those that then fit."""
        if self.held:
            self._count(-self.held)
            self._end_favours()
            for granted, (room, size) in list(self._waiters.items()):
                if room._try_to_take(size):
                    del self._waiters[granted]
                    granted.set()

    def _count(self, size: int) -> None:
        for room in self._inwards:
            room.held += size

    def _try_to_take(self, size: int) -> bool:
        rooms = self._inwards
        full = next((at for at, room in enumerate(rooms) if room.held + size > room._limit), None)
        favours = [] if full is None else list(pairwise(rooms[full:]))
        if any(outer._favoured not in (None, inner) for outer, inner in favours):
            return False
        for outer, inner in favours:
            outer._favoured = inner
        self._count(size)
        return True

    def _end_favours(self) -> None:
        is_over = False
        for room in self._inwards:
            is_over |= room.held > room._limit
            if room._favoured and not (is_over and room._favoured.held):
                room._favoured = None
