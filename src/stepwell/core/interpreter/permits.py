"""The bound on the items that a step works on at once, however deep its loops nest."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from stepwell.core import limits
from stepwell.core.interpreter.waiting import Clock, Waiting


class SharedPermits:
    """The permits that all the loops inside one top-level step borrow from."""

    def __init__(self) -> None:
        self.free = limits.SHARED_ITEM_PERMITS
        self.wanted_by: dict[Permits, None] = {}
        """The loops that have had to queue an item, oldest first."""

    def give_back(self) -> None:
        while self.wanted_by:
            if (permits := next(iter(self.wanted_by))).admit_next():
                permits.held += 1
                return
            del self.wanted_by[permits]
        self.free += 1


class Permits:
    """The permits of one loop, each of which takes one item at a time.

    The first is the loop's own. So it goes on even when the loops around it have borrowed all the
    others, and nesting cannot deadlock.
    """

    def __init__(self, shared: SharedPermits, clock: Clock) -> None:
        self._shared = shared
        self._clock = clock
        self._held_back: Waiting | None = None
        self._queue: deque[asyncio.Future[None]] = deque()
        self.held = 0

    async def run(self, work: Callable[[], Awaitable[None]], *, has_answers: bool) -> None:
        """Work on an item once there is a permit for it. Raises Waiting.

        One with answers that are kept in memory is always opened, or they would be lost.
        """
        has_queued = await self._enter()
        try:
            # Opening every item of nested loops, for each to find the same limit, is of no use.
            held = None if has_answers else self._held_back
            if has_queued and held and held.until and held.until > self._clock.now():
                raise held.again()
            await work()
        except Waiting as waiting:
            if waiting.held_by and waiting.is_timed:
                self._held_back = waiting.again()
            raise
        finally:
            self._leave()

    async def _enter(self) -> bool:
        """Take a permit, and return whether that meant queueing for it."""
        if not self.held or self._shared.free:
            self._shared.free -= bool(self.held)
            self.held += 1
            return False
        self._queue.append(admitted := asyncio.get_running_loop().create_future())
        self._shared.wanted_by[self] = None
        try:
            await admitted
        except asyncio.CancelledError:
            if not admitted.cancelled():
                self._leave()
            raise
        return True

    def _leave(self) -> None:
        if not self.admit_next():
            self.held -= 1
            if self.held:
                self._shared.give_back()

    def admit_next(self) -> bool:
        """Hand a permit to the first item in the queue, and return whether there was one."""
        while self._queue:
            if not (admitted := self._queue.popleft()).cancelled():
                admitted.set_result(None)
                return True
        return False
