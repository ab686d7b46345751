"""Shares a pool of slots among those who want them, so that none of them ever holds it all."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Priority = Literal["high", "normal", "low"]

WEIGHTS: dict[Priority, int] = {"high": 7, "normal": 3, "low": 1}
"""The number of slots that a share may hold for each one that it leaves free."""


@dataclass(frozen=True)
class Share:
    """A claim on what all work shares. Its key names a definition, a destination or a caller."""

    key: str
    priority: Priority = "normal"


_current = ContextVar("share", default=Share("stepwell"))  # noqa: B039


def current_share() -> Share:
    """Return the share that this task works for, which is Stepwell's own unless one was named."""
    return _current.get()


@contextmanager
def charged_to(share: Share) -> Iterator[None]:
    """Count what this task and its children take from any pool against the share."""
    token = _current.set(share)
    try:
        yield
    finally:
        _current.reset(token)


class FairPool:
    """A semaphore whose limit for each share falls as the pool fills.

    A share may always take a free slot as its first. It takes another only if it then holds no more
    than its weight times what is still free. So a flood by itself stops at three quarters, a
    newcomer finds room at once, and floods side by side settle at parts that follow their weights.
    """

    def __init__(self, size: int, most_for_a_share: int | None = None) -> None:
        self._free = size
        self._most = most_for_a_share or size
        self._held: Counter[str] = Counter()
        self._waiters: dict[Share, deque[asyncio.Future[None]]] = {}
        self._released = asyncio.Event()

    def is_used_up_by(self, share: Share) -> bool:
        """Tell whether the share holds or awaits as much as it may have at present."""
        return share in self._waiters or (share.key in self._held and not self._admits(share))

    async def wait_for_room(self, share: Share) -> None:
        """Wait until the share could take a slot, without taking it."""
        while not self._admits(share):
            self._released.clear()
            await self._released.wait()

    @asynccontextmanager
    async def slot(self, share: Share | None = None) -> AsyncIterator[None]:
        """Hold a slot for the share, or for the current one. Each share's waiters go in order."""
        share = share or current_share()
        if self._admits(share):
            self._take(share)
        else:
            await self._wait(share)
        try:
            yield
        finally:
            self._release(share)

    def _admits(self, share: Share) -> bool:
        if not (held := self._held[share.key]):
            return self._free > 0
        return held < min(self._most, WEIGHTS[share.priority] * (self._free - 1))

    def _take(self, share: Share) -> None:
        self._free -= 1
        self._held[share.key] += 1

    async def _wait(self, share: Share) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiters.setdefault(share, deque()).append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # The slot came just before the cancellation did.
                self._release(share)
            raise

    def _release(self, share: Share) -> None:
        self._free += 1
        self._held[share.key] -= 1
        if not self._held[share.key]:
            del self._held[share.key]
        while admitted := list(filter(self._admits, self._waiters)):
            self._serve(min(admitted, key=self._rank))
        self._released.set()

    def _rank(self, share: Share) -> tuple[float, int]:
        weight = WEIGHTS[share.priority]
        return self._held[share.key] / weight, -weight

    def _serve(self, share: Share) -> None:
        """Give a slot to the share's first waiter, and put the share behind its equals."""
        waiters = self._waiters.pop(share)
        if not (turn := waiters.popleft()).cancelled():
            self._take(share)
            turn.set_result(None)
        if waiters:
            self._waiters[share] = waiters
