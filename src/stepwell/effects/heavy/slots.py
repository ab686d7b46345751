"""The places for a worker's subprocesses, which bound how much heavy work it does at once."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from stepwell.core.fairness import FairPool, Share

_OTHER_SLOTS = 2


class HeavyWork:
    """Each sort of heavy work has slots of its own, so that none ever waits for another."""

    def __init__(self, number: int) -> None:
        self.legs = HeavySlots(number)
        self.calls = HeavySlots(_OTHER_SLOTS)
        """For outbound webhooks with a large body, and large calls that code makes."""
        self.triggers = HeavySlots(_OTHER_SLOTS)
        """For polls and events."""


class HeavySlots:
    """A pool of which one definition gets at most half, and which one step may need to itself."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._pool = FairPool(number, max(1, number // 2))
        self._emptying = asyncio.Lock()
        self._owners: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self.waiting = 0

    @asynccontextmanager
    async def slot(self, owner: Hashable, *, is_alone: bool = False) -> AsyncIterator[None]:
        """Hold a slot for the current share. An owner, such as a run, has one at a time."""
        async with AsyncExitStack() as held:
            self.waiting += 1
            try:
                await held.enter_async_context(self._owners.setdefault(owner, asyncio.Lock()))
                if is_alone:
                    await held.enter_async_context(self._emptying)
                    for each in range(self._number):
                        await held.enter_async_context(self._pool.slot(Share(f"alone {each}")))
                else:
                    await held.enter_async_context(self._pool.slot())
            finally:
                self.waiting -= 1
            yield
