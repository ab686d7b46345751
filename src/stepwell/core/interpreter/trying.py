"""A step's `retry`, `timeout` and `onInterrupt`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.interpreter.ports import Journal, World
from stepwell.core.interpreter.records import StepRecord
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.steps.base import BaseStep

_MOST_ERRORS_KEPT = 10
_MAY_HAVE_HAPPENED = ("timeout", "connection_failed", "mail_failed")
_GRACE_SECONDS = 10
"""A step that is woken after its deadline gets this long to find what had come in time."""


@dataclass(frozen=True)
class Trying:
    journal: Journal
    world: World
    step: BaseStep
    record: StepRecord

    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """Make the try that is due. Raises Failure after the last, and Waiting before the next."""
        state = self.record.state
        try:
            if (due := self._time("due")) and due > self.world.now():
                raise Waiting(due)
            await self._at_most_once(work)
        except Failure as failure:
            if (delay := self._delay_after(failure)) is None:
                raise
            error = {"code": failure.code, "message": self.world.brief(str(failure))}
            due = self.world.now() + timedelta(seconds=delay)
            self.record.state = {
                "try": self.record.try_number + 1,
                "due": due.isoformat(),
                "errors": [*state.get("errors", ()), error][-_MOST_ERRORS_KEPT:],
            }
            raise Waiting(due) from None
        finally:
            if errors := self.record.state.get("errors"):
                self.record.notes.detail.update(tries=self.record.try_number, earlierErrors=errors)

    def _time(self, key: str) -> datetime | None:
        text = self.record.state.get(key)
        return datetime.fromisoformat(text) if text else None

    def _delay_after(self, failure: Failure) -> float | None:
        might_repeat = self.step.on_interrupt == "fail" and failure.code in _MAY_HAVE_HAPPENED
        if not self.step.retry or failure.is_permanent or might_repeat:
            return None
        delay = self.step.retry.delay_after(self.record.try_number)
        asked = min(failure.retry_after, limits.SCHEDULE_SECONDS)
        return None if delay is None else max(delay, asked)

    async def _at_most_once(self, work: Callable[[], Awaitable[None]]) -> None:
        if self.step.on_interrupt == "repeat":
            return await self._in_time(work)
        state = self.record.state
        if state.get("isUnderWay"):
            message = (
                "The step was broken off, and its effect may or may not have happened. "
                'It has "onInterrupt: fail", so it was not repeated.'
            )
            raise Failure("interrupted", message, is_permanent=True)
        state["isUnderWay"] = True
        await self.journal.write(self.record, durably=True)
        try:
            return await self._in_time(work)
        except Waiting:
            del state["isUnderWay"]
            raise

    async def _in_time(self, work: Callable[[], Awaitable[None]]) -> None:
        if (seconds := self.step.timeout) is None or self.step.times_itself:
            return await work()
        began = self.world.now()
        deadline = self._time("deadline") or began + timedelta(seconds=seconds)
        left = max((deadline - began).total_seconds(), min(seconds, _GRACE_SECONDS))
        try:
            async with asyncio.timeout(left):
                return await work()
        except Waiting as waiting:
            if self.world.now() < deadline:
                self.record.state["deadline"] = deadline.isoformat()
                raise Waiting.for_first([waiting, Waiting(deadline)]) from None
        except TimeoutError:
            pass
        await self.world.abandon(self.record)
        raise Failure("timeout", f"The step ran past its timeout of {seconds:g} s.")
