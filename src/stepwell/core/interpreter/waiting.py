"""Steps that have nothing to do for now."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from datetime import datetime
from typing import Generic, Protocol, Self, TypeVar

from stepwell.core.together import first_error

K = TypeVar("K")
_POLL_SECONDS = 1.0


class Waiting(Exception):
    """Try the step again at this time, or when its run is woken. Doing so early does no harm."""

    def __init__(
        self,
        until: datetime | None = None,
        *,
        is_timed: bool = False,
        held_by: str | None = None,
        is_move: bool = False,
    ) -> None:
        self.until = until
        self.is_timed = is_timed
        """Whether only time ends the wait, so that looking before then is of no use."""
        self.held_by = held_by
        """The rate limit or the pause that holds back the step's request, in words."""
        self.is_move = is_move
        """Whether the step goes on at once in another process, and so is not shown as waiting."""

    @classmethod
    def for_first(cls, waits: Collection["Waiting"]) -> Self:
        return cls(
            min(filter(None, (each.until for each in waits)), default=None),
            is_timed=all(each.is_timed for each in waits),
            held_by=next(filter(None, (each.held_by for each in waits)), None),
            is_move=any(each.is_move for each in waits),
        )

    def again(self) -> Self:
        """Return the same wait as a new exception, for other work that it holds up too."""
        return self.for_first([self])


class Clock(Protocol):
    def now(self) -> datetime: ...

    @property
    def longest_wait_in_place(self) -> float:
        """The seconds, fewer than one, within which a wait must end to be sat out in place."""


class WorkGroup(Generic[K]):
    """Pieces of work that go side by side, each of which may wait.

    While some are busy, those that wait are tried again here. Once none is, the whole can give up
    its worker.
    """

    def __init__(self, work: Callable[[K], Awaitable[Iterable[K]]], clock: Clock) -> None:
        """Take `work`, which does one piece and returns those that can start after it."""
        self._work = work
        self._clock = clock
        self._waiting: dict[K, Waiting] = {}
        self._busy = 0
        self._has_paused = asyncio.Event()
        self._group = asyncio.TaskGroup()

    async def run(self, first: Iterable[K]) -> dict[K, Waiting]:
        """Do these pieces and all that follow from them, and return those left waiting."""
        ready = list(first)
        try:
            while len(ready) == 1:  # This needs no task, which would cost more than a quick step.
                ready = list(await self._work(ready[0]))
        except Waiting as waiting:
            self._waiting[ready.pop()] = waiting
        if ready or self._waiting:
            await self._side_by_side(ready)
        return self._waiting

    async def _side_by_side(self, first: Iterable[K]) -> None:
        with first_error():
            async with self._group:
                self._start(first)
                while self._busy or any(
                    self._pause(each) < self._clock.longest_wait_in_place for each in self._waiting
                ):
                    await self._watch()

    def _start(self, keys: Iterable[K]) -> None:
        for key in keys:
            self._waiting.pop(key, None)
            self._busy += 1
            self._group.create_task(self._carry_on(key))

    async def _carry_on(self, key: K) -> None:
        try:
            while following := list(await self._work(key)):
                key, *others = following
                self._start(others)
        except Waiting as waiting:
            self._waiting[key] = waiting
        self._busy -= 1
        self._has_paused.set()

    async def _watch(self) -> None:
        self._has_paused.clear()
        try:
            async with asyncio.timeout(min(map(self._pause, self._waiting), default=None)):
                await self._has_paused.wait()
        except TimeoutError:
            due = [key for key in self._waiting if self._pause(key) <= 0]
            self._start(due or [key for key, each in self._waiting.items() if not each.is_timed])

    def _pause(self, key: K) -> float:
        until = self._waiting[key].until
        return (
            min(_POLL_SECONDS, (until - self._clock.now()).total_seconds())
            if until
            else _POLL_SECONDS
        )
