"""The pauses that destinations ask of a run, and going gently after one."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from uuid import UUID

from stepwell.core.errors import Unavailable
from stepwell.db.database import Database
from stepwell.effects.pacing.holding import hold_back, seconds_until
from stepwell.resources.pacing import store

_CAUSE = "the end of a pause that the service asked for"
_ANSWERS_FOR_ONE_MORE = 4
_LONGEST_WAIT_FOR_ROOM = 1
_READ_EVERY = 0.05
_WORTH_STORING = timedelta(seconds=0.1)


class Destination:
    """A destination that has asked the run to pause.

    After a pause it gets one request at a time, and more as it accepts them. Otherwise all that
    had waited would be turned away together again.
    """

    def __init__(self, ends_at: datetime) -> None:
        self.ends_at = self.stored_end = ends_at
        self.has_served = False
        """Whether a tool's call to it has finished since the last pause began."""
        self.had_served = False
        """Whether one had finished between the last two pauses."""
        self._accepted = 0
        self._in_flight = 0
        self._first = asyncio.Lock()
        self._has_room = asyncio.Event()

    @property
    def is_paused(self) -> bool:
        return seconds_until(self.ends_at) > 0

    def pause_until(self, moment: datetime) -> None:
        if not self.is_paused:
            self.had_served, self.has_served = self.has_served, False
        self.ends_at, self._accepted = max(self.ends_at, moment), 0

    def note_accepted(self) -> None:
        self._accepted += not self.is_paused

    @asynccontextmanager
    async def admitting(self) -> AsyncIterator[None]:
        """Wait for the pause to end, and for room. Raises Waiting."""
        async with self._first:
            with suppress(TimeoutError):  # One slow answer must not hold up all the rest.
                async with asyncio.timeout(_LONGEST_WAIT_FOR_ROOM):
                    while self._in_flight > self._accepted // _ANSWERS_FOR_ONE_MORE:
                        self._has_room.clear()
                        await self._has_room.wait()
            while self.is_paused:
                await hold_back(seconds_until(self.ends_at), _CAUSE)
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._has_room.set()


class Pauses:
    """A run's pauses, as one leg knows them."""

    def __init__(self, db: Database, run_id: UUID, *, are_stored: bool) -> None:
        self.destinations: dict[bytes, Destination] = {}
        self.has_company = False
        """Whether another leg may be adding to them."""
        self._db = db
        self._run_id = run_id
        self._is_unread = are_stored
        self._read_at = time.monotonic()
        self._reading = asyncio.Lock()

    async def find(self, key: bytes) -> Destination | None:
        """Return the destination if it has ever asked the run to pause."""
        async with self._reading:
            is_old = self.has_company and time.monotonic() > self._read_at + _READ_EVERY
            if self._is_unread or is_old:
                await self._read()
        return self.destinations.get(key)

    async def _read(self) -> None:
        async with self._db.connection() as sql:
            stored = await store.pauses(sql, self._run_id)
        self._is_unread, self._read_at = False, time.monotonic()
        for key, ends_at in stored.items():
            if ends_at > (known := self.destinations.setdefault(key, Destination(ends_at))).ends_at:
                known.pause_until(ends_at)

    async def pause(self, key: bytes, seconds: float) -> Destination:
        ends_at = datetime.now(UTC) + timedelta(seconds=seconds)
        is_new = key not in self.destinations
        destination = self.destinations.setdefault(key, Destination(ends_at))
        destination.pause_until(ends_at)
        if is_new or ends_at > destination.stored_end + _WORTH_STORING:
            destination.stored_end = ends_at
            with suppress(Unavailable):  # The answer in hand matters more, and this leg knows.
                async with self._db.connection() as sql:
                    await store.pause(sql, self._run_id, key, ends_at)
        return destination
