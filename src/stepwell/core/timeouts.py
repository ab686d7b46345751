"""Timeouts that count only work, and stand still while a request waits for its turn."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar


class WorkTimeout:
    """The time that a piece of work has left. Several requests may stop its clock at once."""

    def __init__(self, seconds: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._ends = self._loop.time() + seconds
        self._timeout: asyncio.Timeout | None = None
        self._stops = 0
        self._stopped_at = 0.0
        self.seconds_stopped = 0.0

    @property
    def seconds_left(self) -> float:
        return self._ends + self.seconds_stopped - self._loop.time()

    def due_in(self) -> float | None:
        """Return the seconds left, or None while the clock stands still."""
        return None if self._stops else self.seconds_left

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Limit the block as `asyncio.timeout` does. Raises TimeoutError."""
        async with asyncio.timeout_at(self._ends) as self._timeout:
            token = _ENCLOSING.set((*_ENCLOSING.get(), self))
            try:
                yield
            finally:
                _ENCLOSING.reset(token)
                self._timeout = None

    def stop(self) -> None:
        self._stops += 1
        if self._stops == 1:
            self._stopped_at = self._loop.time()
            self._reschedule(None)

    def go_on(self) -> None:
        self._stops -= 1
        if not self._stops:
            self.seconds_stopped += self._loop.time() - self._stopped_at
            self._reschedule(self._ends + self.seconds_stopped)

    def _reschedule(self, when: float | None) -> None:
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(when)


_ENCLOSING: ContextVar[tuple[WorkTimeout, ...]] = ContextVar("work_timeouts", default=())


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Keep the time that the block takes from counting against any WorkTimeout around it."""
    timeouts = _ENCLOSING.get()
    for timeout in timeouts:
        timeout.stop()
    try:
        yield
    finally:
        for timeout in timeouts:
            timeout.go_on()
