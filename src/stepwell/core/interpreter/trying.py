"""A step's `retry`, `timeout` and `onInterrupt`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from stepwell.core import limits
from stepwell.core.errors import INTERRUPTED, ErrorInfo, Failure
from stepwell.core.interpreter.governor import Governor
from stepwell.core.interpreter.marking import EffectMark
from stepwell.core.interpreter.ports import Journal, World
from stepwell.core.interpreter.records import StepRecord
from stepwell.core.interpreter.state import StepState
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.core.steps.base import BaseStep, EffectStep
from stepwell.core.timeouts import WorkTimeout

Work = Callable[[EffectMark], Awaitable[None]]
_MOST_ERRORS_KEPT = 10
_MAY_HAVE_HAPPENED = ("timeout", "connection_failed", "mail_failed", "child_failed")


@dataclass(frozen=True)
class StepTry:
    """Runs one try of a step under its `retry`, `timeout` and `onInterrupt`."""

    journal: Journal
    world: World
    governor: Governor
    step: BaseStep
    record: StepRecord

    async def run(self, work: Work) -> None:
        """Make the try that is due. Raises Failure after the last, and Waiting before the next."""
        state = self.record.state
        try:
            if state.due and state.due > self.world.now():
                raise Waiting(state.due, is_timed=True)
            await self._at_most_once(work)
        except Failure as failure:
            if state.has_waited or failure.code == "timeout":
                await self.world.abandon(self.record)
            excused = state.tries_excused + (failure.is_excused and state.tries > 1)
            if (delay := self._delay_after(failure, excused)) is None:
                raise
            error = ErrorInfo(failure.code, self.world.brief(str(failure)))
            due = self.world.now() + timedelta(seconds=delay)
            errors = (*state.errors, error)[-_MOST_ERRORS_KEPT:]
            self.record.state = StepState(
                tries=state.tries + 1, tries_excused=excused, due=due, errors=errors
            )
            raise Waiting(due, is_timed=True) from None
        finally:
            if earlier := [each.as_json() for each in self.record.state.errors]:
                self.record.notes.detail.update(tries=self.record.try_number, earlierErrors=earlier)

    def _delay_after(self, failure: Failure, excused: int) -> float | None:
        if not self.step.retry or failure.is_permanent:
            return None
        delay = self.step.retry.delay_after(self.record.try_number, excused)
        asked = min(failure.retry_after or 0, limits.SCHEDULE_SECONDS)
        return None if delay is None else max(delay, asked)

    async def _at_most_once(self, work: Work) -> None:
        if self.step.on_interrupt == "repeat":
            return await self._in_time(partial(work, EffectMark()))
        # An effect whose answer is kept is still under way, and only whoever has that may go on.
        if self.record.state.is_under_way and not self.governor.has_answers(self.record.address):
            raise _interrupted("The step was broken off.")
        store = partial(self._store_mark, self.record.state.deadline)
        mark = EffectMark(store, is_set=self.record.state.is_under_way)
        try:
            return await self._in_time(partial(work, mark))
        except Waiting:
            self.record.state.is_under_way = self.governor.has_answers(self.record.address)
            raise
        except Failure as failure:
            if failure.code in _MAY_HAVE_HAPPENED:
                raise _interrupted(str(failure)) from None
            raise

    async def _store_mark(self, deadline: datetime | None, is_set: bool) -> None:
        """Store the mark with the deadline that the try came with, which a wait does not use up."""
        record = self.record
        record.state.is_under_way, record.has_acted = is_set, True
        marked = replace(record, state=replace(record.state, deadline=deadline))
        await self.journal.write(marked, durably=True)

    async def _in_time(self, work: Callable[[], Awaitable[None]]) -> None:
        if (seconds := self.step.timeout) is None or self.step.times_itself:
            return await work()
        began, state = self.world.now(), self.record.state
        allowed = timedelta(seconds=state.seconds_left or seconds)
        deadline = state.deadline = state.deadline or began + allowed
        left = max((deadline - began).total_seconds(), self.step.grace_seconds)
        # A loop's timeout bounds the whole loop, whatever its items wait for.
        clock = WorkTimeout(left) if isinstance(self.step, EffectStep) else None
        due_in = clock.due_in if clock else Deadline(left).due_in
        try:
            if left > 0:
                async with (
                    self.governor.timing(self.record, due_in),
                    clock.running() if clock else asyncio.timeout(left),
                ):
                    return await work()
        except Waiting as waiting:
            if clock and waiting.held_by and clock.seconds_left > 0:
                state.deadline, state.seconds_left = None, clock.seconds_left
                raise
            if clock:
                deadline = state.deadline = deadline + timedelta(seconds=clock.seconds_stopped)
            if self.world.now() < deadline:
                raise Waiting.for_first([waiting, Waiting(deadline, is_timed=True)]) from None
        except TimeoutError:
            if self.record.status is Status.FINISHED:  # Its write was committing just then.
                return None
        raise _timed_out(seconds)


class Deadline:
    """The `timeout` of a pure step, whose work never awaits and so cannot be cancelled."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends = time.monotonic() + seconds

    def due_in(self) -> float:
        return self._ends - time.monotonic()

    async def keep(
        self, work: Callable[[], Awaitable[None]], governor: Governor, record: StepRecord
    ) -> None:
        """Do the work within the deadline.

        Raises Failure at the deadline, or after work that could not be interrupted then.
        """
        try:
            async with governor.timing(record, self.due_in), asyncio.timeout(self._seconds):
                await work()
        except TimeoutError:
            raise _timed_out(self._seconds) from None
        self.check()

    def check(self) -> None:
        if time.monotonic() >= self._ends:
            raise _timed_out(self._seconds)

    def watching(self, items: list[Json]) -> list[Json]:
        """Wrap items so that going through them fails once the time is up, which ends the work."""
        return _WatchedItems(items, self)


class _WatchedItems(list[Json]):
    def __init__(self, items: list[Json], deadline: Deadline) -> None:
        super().__init__(items)
        self._deadline = deadline

    def __iter__(self) -> Iterator[Json]:
        for item in super().__iter__():
            self._deadline.check()
            yield item


def _timed_out(seconds: float) -> Failure:
    return Failure("timeout", f"The step ran past its timeout of {seconds:g} s.")


def _interrupted(cause: str) -> Failure:
    message = (
        f'{cause} Its effect may have happened, and with "onInterrupt: fail" it was not repeated.'
    )
    return Failure(INTERRUPTED, message, is_permanent=True)
