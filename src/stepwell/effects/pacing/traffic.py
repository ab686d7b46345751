"""What all the requests of one leg, job or poll have in common."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

from stepwell.core.interpreter.shares import RequestShare
from stepwell.core.limits import RUN_REQUESTS
from stepwell.core.timeouts import off_the_clock
from stepwell.db.database import Database
from stepwell.effects.pacing.lines import Line
from stepwell.effects.pacing.pauses import Pauses
from stepwell.resources.pacing.turns import Limit


class Traffic:
    def __init__(self, run_id: UUID | None = None, pauses: Pauses | None = None) -> None:
        self.pauses = pauses
        """The run's pauses. Work outside a run has none."""
        self._waiter_id = run_id
        self._slots = asyncio.Semaphore(RUN_REQUESTS)
        self._lines: WeakValueDictionary[tuple[Limit, ...], Line] = WeakValueDictionary()
        self._recent_lines: deque[Line] = deque(maxlen=RUN_REQUESTS)
        """These outlive their requests, so that the next one learns of a wait without asking."""

    def begin_step(self, share: RequestShare) -> None:
        """Keep to the share of the top-level step that the leg settles next."""
        self._slots = asyncio.Semaphore(share.requests)
        if self.pauses:
            self.pauses.has_company = share.has_company

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Count one request as in flight, once there is room for it."""
        slots = self._slots
        with off_the_clock():
            await slots.acquire()
        try:
            yield
        finally:
            slots.release()

    def line_for(self, db: Database, limits: Sequence[Limit]) -> Line:
        if not (line := self._lines.get(key := tuple(limits))):
            self._waiter_id = self._waiter_id or uuid4()
            line = self._lines[key] = Line(db, limits, self._waiter_id)
            self._recent_lines.append(line)
        return line
