"""Getting a request its turn under rate limits, and reporting when the service has seen it."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from datetime import timedelta
from functools import lru_cache
from uuid import UUID
from weakref import WeakValueDictionary

from stepwell.core.errors import Unavailable
from stepwell.core.fairness import current_share
from stepwell.core.interpreter.waiting import Waiting
from stepwell.db.database import Database
from stepwell.effects.pacing.holding import hold_back, seconds_until
from stepwell.resources.pacing import store, turns
from stepwell.resources.pacing.turns import TRAVEL_SECONDS, Deferred, Granted, Limit

_LEAST_TRAVEL_SECONDS = 0.04
_ASKING: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()
"""A lock for each limit, so that waiting for its lock in PostgreSQL cannot use up the pool."""


class Line:
    """The requests of one leg that are under the same limits. Only the first asks for a turn."""

    def __init__(self, db: Database, limits: Sequence[Limit], waiter_id: UUID) -> None:
        self.first = asyncio.Lock()
        self._db = db
        self._limits = sorted(limits, key=lambda each: each.key)
        self._waiter_id = waiter_id
        self._held: Waiting | None = None

    async def turn(self) -> "Turn | None":
        """Take a turn, or return None after a short wait for one. Raises Waiting."""
        if self._held and seconds_until(self._held.until) > 0:
            raise self._held.again()
        async with AsyncExitStack() as stack:
            for limit in self._limits:
                await stack.enter_async_context(_ASKING.setdefault(limit.key, asyncio.Lock()))
            async with self._db.transaction() as sql:
                answer = await turns.ask(sql, self._limits, self._waiter_id, current_share())
        if not isinstance(answer, Deferred):
            await asyncio.sleep(answer.begins - time.monotonic())
            return Turn(self._db, answer)
        try:
            await hold_back(answer.seconds, answer.limit.label)
        except Waiting as waiting:
            self._held = waiting.again()
            raise
        return None


class Turn:
    """The right to write one request, at once."""

    def __init__(self, db: Database, granted: Granted) -> None:
        self._db = db
        self._granted = granted
        self._answer_times = _answer_times(tuple(granted.numbers))
        self._ended = asyncio.Event()
        self._written_at = 0.0
        self._reporting: asyncio.Task[None] | None = None

    @property
    def is_used(self) -> bool:
        return self._reporting is not None

    @property
    def is_usable(self) -> bool:
        return not self.is_used and time.monotonic() < self._granted.fresh_until

    def use(self) -> None:
        """Note that the request is being written now."""
        self._written_at = time.monotonic()
        self._reporting = asyncio.create_task(self._report_once_seen())

    async def end(self, *, is_answered: bool = False) -> None:
        self._ended.set()
        seconds = time.monotonic() - self._written_at
        await (self._reporting or self._report(0))
        if is_answered:
            self._answer_times.append(seconds)

    async def _report_once_seen(self) -> None:
        """Count the request from its answer, less what this service needs for its quickest.

        Only an answer proves that a request has arrived, and one that is later than usual may have
        been held up on its way there. Taking off the usual time keeps a slow service's full rate.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(TRAVEL_SECONDS):
                await self._ended.wait()
        usual = min(time.monotonic() - self._written_at, min(self._answer_times, default=0))
        await self._report(max(usual - _LEAST_TRAVEL_SECONDS, 0))

    async def _report(self, seconds_ago: float) -> None:
        seen_by = time.monotonic() - seconds_ago
        with suppress(Unavailable):  # The turn then counts from the latest time that it could.
            async with self._db.connection() as sql:
                ago = timedelta(seconds=time.monotonic() - seen_by)
                await store.note_seen(sql, self._granted.numbers, ago)


@lru_cache(maxsize=1024)
def _answer_times(_keys: tuple[bytes, ...]) -> deque[float]:
    """Return the seconds that this process has lately waited for answers under these limits."""
    return deque(maxlen=20)
