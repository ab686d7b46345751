"""The two governors of a worker: on its event loop, and in a subprocess."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from stepwell.adapters.egress.messages import Reply, Request
from stepwell.core import limits
from stepwell.core.interpreter.governor import DueIn, Governor, TooHeavy
from stepwell.core.interpreter.records import StepRecord
from stepwell.core.masking import Masker
from stepwell.core.room import Room
from stepwell.core.timeouts import off_the_clock
from stepwell.effects.draining import Drain
from stepwell.effects.heavy.answers import Answered, KeptAnswer, digest_of
from stepwell.effects.heavy.deadlines import Deadlines, Try
from stepwell.effects.heavy.time_slice import Overrun, within_slice

T = TypeVar("T")
Send = Callable[[], Awaitable[Reply]]

A_SUBPROCESS = "a process for heavy work"
"""What a step that moves waits for, if none is free."""

_TURN_SECONDS = 0.01
_STEP_SECONDS = 0.0001
_BYTE_SECONDS = 3e-8
"""Roughly what a step costs besides its computing, and what a byte of JSON costs to decode."""
_WORTH_A_THREAD = 32 * 1024


@dataclass
class _Holder:
    room: Room
    answered: int = 0
    """The bytes that were taken for answers, which are not counted again as a step's output."""


_holder: ContextVar[_Holder] = ContextVar("holder")
_address = ContextVar("address", default="")
_made: ContextVar[list[Answered] | None] = ContextVar("made", default=None)
_kept: ContextVar[list[KeptAnswer] | None] = ContextVar("kept", default=None)


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class EffectGovernor(Governor):
    """A governor for effects too. This one, which is for jobs and errands, holds nothing back."""

    is_leaving = False
    """Whether the work begins nothing more here, and goes on elsewhere."""

    def performing(self, address: str) -> AbstractContextManager[None]:
        """Name the step whose effect this task carries out."""
        return _setting(_address, address)

    def replayable(self) -> AbstractContextManager[None]:
        """Mark work that makes the same requests each time, and so can start over elsewhere."""
        return nullcontext()

    async def exchange(self, request: Request, send: Send, maskers: Sequence[Masker]) -> Reply:
        """Send a request, and wait for room for its answer. Raises TooHeavy if `replayable`.

        The maskers are those that learn credentials from sending, which an answer may repeat.
        """
        return await send()


class _CountingGovernor(EffectGovernor):
    def __init__(self, room: Room, answers: Mapping[str, object]) -> None:
        self._answers = answers
        self._top = _Holder(room)

    @contextmanager
    def holding(self) -> Iterator[None]:
        with closing(Room(_holder.get(self._top).room)) as room, _setting(_holder, _Holder(room)):
            yield

    async def make_room(self, size: int) -> None:
        with off_the_clock():
            await _holder.get(self._top).room.take(size)

    async def _make_room_for_answer(self, size: int) -> None:
        await self.make_room(size)
        _holder.get(self._top).answered += size

    def hold(self, size: int) -> None:
        holder = _holder.get(self._top)
        holder.room.add(max(0, size - holder.answered))
        holder.answered = max(0, holder.answered - size)

    def has_answers(self, address: str) -> bool:
        return any(f"{each}/".startswith(f"{address}/") for each in self._answers)

    def _is_full_before(self, address: str) -> bool:
        """Tell whether the top-level steps before this one have filled the run's share."""
        return "/" not in address and self._top.room.held > limits.RUN_BYTES_IN_FLIGHT


class EventLoop:
    """The time and the memory of a worker's own process, which all light work shares."""

    def __init__(self, budget: int) -> None:
        self._room, self._share = Room(limit=budget), budget // 2
        self._shares: dict[Hashable, tuple[Room, int]] = {}
        self._turns = asyncio.Lock()

    @contextmanager
    def governing(self, key: Hashable) -> Iterator["LoopGovernor"]:
        """Yield the governor of a leg or a poll. One key gets at most half of the budget."""
        share, users = self._shares.get(key) or (Room(self._room, self._share), 0)
        self._shares[key] = share, users + 1
        try:
            with closing(Room(share, limits.RUN_BYTES_IN_FLIGHT)) as room:
                yield LoopGovernor(room, self._turns)
        finally:
            if users := self._shares.pop(key)[1] - 1:
                self._shares[key] = share, users


class LoopGovernor(_CountingGovernor):
    """Work on the event loop takes turns with the rest, and leaves once it proves heavy."""

    def __init__(self, room: Room, turns: asyncio.Lock) -> None:
        self.exchanges: dict[str, list[Answered]] = {}
        """The exchanges of the steps that were broken off for the size of their answers."""
        super().__init__(room, self.exchanges)
        self._turns = turns
        self._spent = 0.0

    async def before_step(self, address: str) -> None:
        if self.is_leaving or self._is_full_before(address):
            self._leave()
        await self._spend(_STEP_SECONDS)

    def check(self, size: int) -> None:
        if size > limits.LIGHT_BYTES:
            self._leave()

    async def compute(self, work: Callable[[], T], size: int = 0) -> T:
        self.check(size)
        await self._spend(0)
        began = time.thread_time()
        try:
            return within_slice(work)
        except Overrun:
            self._leave()
        finally:
            self._spent += time.thread_time() - began

    async def make_room(self, size: int) -> None:
        self.check(size)
        await super().make_room(size)
        await self._spend(size * _BYTE_SECONDS)

    @contextmanager
    def replayable(self) -> Iterator[None]:
        made: list[Answered] = []
        try:
            with _setting(_made, made):
                yield
        except TooHeavy:
            self._keep(made)
        except Exception:
            if _size_of(made) <= limits.LIGHT_BYTES:
                raise
        if _size_of(made) > limits.LIGHT_BYTES:  # A plug-in has made something else of TooHeavy.
            self._keep(made)

    def _keep(self, made: list[Answered]) -> NoReturn:
        if made:
            self.exchanges[_address.get()] = made
        self._leave()

    async def exchange(self, request: Request, send: Send, maskers: Sequence[Masker]) -> Reply:
        if (made := _made.get()) is None:
            return await send()
        self.check(_size_of(made))
        reply = await send()
        made.append(Answered(request, reply, [each.secrets for each in maskers]))
        self.check(_size_of(made))
        await self._make_room_for_answer(reply.size)
        return reply

    def _leave(self) -> NoReturn:
        self.is_leaving = True
        raise TooHeavy(held_by=A_SUBPROCESS, is_move=True) from None

    async def _spend(self, seconds: float) -> None:
        """Once a turn is used up, queue for the next. The loop is free for a while before each."""
        self._spent += seconds
        if (spent := self._spent) > _TURN_SECONDS:
            self._spent = 0
            with off_the_clock():
                async with self._turns:
                    await asyncio.sleep(spent / 5)


def _size_of(exchanges: list[Answered]) -> int:
    return sum(each.reply.size for each in exchanges)


class SubprocessGovernor(_CountingGovernor):
    """Work in a subprocess keeps within its run's share, and leaves when its worker says so."""

    claims_pure_steps = True

    def __init__(
        self,
        drain: Drain,
        answers: dict[str, list[KeptAnswer]],
        fetch: Callable[[KeptAnswer], Awaitable[Reply]],
        deadlines: Deadlines,
    ) -> None:
        super().__init__(Room(limit=limits.RUN_BYTES_IN_FLIGHT), answers)
        self._unused = answers
        self._drain = drain
        self._fetch = fetch
        self._deadlines = deadlines
        self._has_overrun = False

    async def before_step(self, address: str) -> None:
        if not self.has_answers(address):
            self._drain.hand_over_if_begun()
        if self._is_full_before(address):
            self.is_leaving = True
            raise TooHeavy
        await asyncio.sleep(0)
        await self._deadlines.report_changes()

    def timing(self, record: StepRecord, due_in: DueIn) -> AbstractAsyncContextManager[None]:
        return self._deadlines.watching(Try(record.address, record.try_number), due_in)

    async def make_room(self, size: int) -> None:
        await super().make_room(size)
        await self._deadlines.report_changes()

    async def compute(self, work: Callable[[], T], size: int = 0) -> T:
        """Use a thread for long work, so that the run's other requests and timeouts go on."""
        if size <= _WORTH_A_THREAD and not self._has_overrun:
            with suppress(Overrun):
                return within_slice(work)
            self._has_overrun = True
        return await asyncio.to_thread(work)

    def replayable(self) -> AbstractContextManager[None]:
        return _setting(_kept, self._unused.pop(_address.get(), []))

    async def exchange(self, request: Request, send: Send, maskers: Sequence[Masker]) -> Reply:
        if (kept := _kept.get()) is None:
            return await send()
        digest = digest_of(request) if kept else None
        if answer := next((each for each in kept if each.digest == digest), None):
            kept.remove(answer)
            for masker, secrets in zip(maskers, answer.secrets, strict=False):
                masker.learn(*secrets)
            await self._make_room_for_answer(answer.size)
            return await self._fetch(answer)
        reply = await send()
        await self._make_room_for_answer(reply.size)
        return reply
