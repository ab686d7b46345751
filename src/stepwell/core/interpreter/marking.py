"""The mark that tells, after a crash, that a step with `onInterrupt: fail` may have acted."""

import asyncio
from collections.abc import Awaitable, Callable

from stepwell.core.timeouts import off_the_clock


class EffectMark:
    """A mark that is stored only while some effect of one try may have happened.

    It is set after every wait that comes before an effect, so that a crash during the wait loses
    nothing. A step that may be repeated gives no `store`, and its mark costs nothing.
    """

    def __init__(
        self, store: Callable[[bool], Awaitable[None]] | None = None, *, is_set: bool = False
    ) -> None:
        self._store = store
        self._effects = int(is_set)
        self._storing = asyncio.Lock()

    async def set(self) -> None:
        """Return once it is committed that an effect may happen from now on."""
        await self._count(1)

    async def take_back(self) -> None:
        """Undo one `set` whose effect has not begun after all."""
        await self._count(-1)

    async def _count(self, change: int) -> None:
        if not self._store:
            return
        with off_the_clock():
            async with self._storing:
                self._effects += min(change, 0)  # A write that is cut short may still have landed.
                if not self._effects:
                    await self._store(change > 0)
                self._effects += max(change, 0)
