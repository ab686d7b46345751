"""Doing heavy work in a subprocess that has connections of its own, and watching over it."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import structlog

from stepwell.adapters.egress.messages import Reply
from stepwell.adapters.settings import Settings
from stepwell.adapters.subprocesses import messages
from stepwell.adapters.subprocesses.messages import Channel, Outcome, SubprocessLost
from stepwell.adapters.telemetry import metrics, tracing
from stepwell.core.fairness import Share, charged_to, current_share
from stepwell.core.interpreter.progress import Counts, collecting_progress, reporting_progress
from stepwell.core.together import alongside
from stepwell.effects.heavy.answers import Exchanges, KeptAnswer, listed
from stepwell.effects.heavy.deadlines import Deadlines, Overdue, SecondsLeft, Try
from stepwell.effects.heavy.governors import SubprocessGovernor
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend

T = TypeVar("T")

_PRELOADED = "stepwell.effects.legs"
"""This imports nearly all that any heavy work needs."""
_CHECK_IN_SECONDS = 0.5
_LONGEST_SILENCE = 300
"""No one call of C code takes this many seconds, so a subprocess that is silent for them hangs."""
_GRACE_SECONDS = 2
"""How long a subprocess may be silent past a deadline, to time the step out by itself."""
_FLUSH_SECONDS = 2
_CONNECTIONS = 3


@dataclass(frozen=True)
class _Report:
    progress: Mapping[str, Counts]
    steps: list[metrics.EndedStep]
    seconds_left: SecondsLeft


class Subprocess:
    """What work in a subprocess has to hand, in place of its worker's."""

    def __init__(
        self,
        backend: Backend,
        services: WorkerServices,
        answers: dict[str, list[KeptAnswer]],
        read_progress: Callable[[], Mapping[str, Counts]],
        overdue: frozenset[Try],
    ) -> None:
        self.backend = backend
        self.services = services
        self._answers = answers
        self._read_progress = read_progress
        self._steps: list[metrics.EndedStep] = []
        self._deadlines = Deadlines(overdue, self.check_in)

    def new_governor(self) -> SubprocessGovernor:
        return SubprocessGovernor(self.services.drain, self._answers, self._fetch, self._deadlines)

    def note_step(self, step: metrics.EndedStep) -> None:
        self._steps.append(step)

    async def check_in(self) -> None:
        """Report to the worker, and learn whether to hand over. A paused worker never answers."""
        steps, self._steps = self._steps, []
        seconds_left = self._deadlines.seconds_left()
        if await _ask(_Report(self._read_progress(), steps, seconds_left)):
            self.services.drain.begin(0)
        self._deadlines.reported = seconds_left

    async def keep_checking_in(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_IN_SECONDS)
            await self.check_in()

    async def _fetch(self, answer: KeptAnswer) -> Reply:
        reply: Reply = await _ask(answer)
        return reply


async def in_subprocess(
    backend: Backend,
    work: Callable[[Subprocess], Awaitable[T]],
    exchanges: Exchanges | None = None,
    must_hand_over: Callable[[float], bool] = lambda _: False,
    overdue: frozenset[Try] = frozenset(),
) -> T:
    """Call a module-level function in a subprocess, with a `Subprocess` as its last argument.

    `must_hand_over` is given the seconds that it has run. Cancelling kills it. Raises what the
    function raises, SubprocessLost, or Overdue with the tries to give the next call as `overdue`.
    """
    exchanges = exchanges or {}
    settings = backend.settings.model_copy(update={"database_pool_size": _CONNECTIONS})
    logged = structlog.contextvars.get_contextvars()
    surroundings = _Surroundings(settings, backend.temporal.address, current_share(), logged)
    async with backend.subprocesses.started(_PRELOADED) as channel:
        await channel.send(partial(_do, work, surroundings, listed(exchanges), overdue))
        outcome = await _serve(channel, exchanges, must_hand_over)
    result: T = outcome.result()
    return result


async def _serve(
    channel: Channel, exchanges: Exchanges, must_hand_over: Callable[[float], bool]
) -> Outcome:
    """Answer the subprocess until it has an outcome."""
    began = time.monotonic()
    deadlines: dict[Try, float] = {}
    with ExitStack() as reported:
        while True:
            match await _unless_stuck(channel.receive(), deadlines):
                case KeptAnswer() as answer:
                    await _unless_stuck(channel.send(await answer.reply_in(exchanges)), deadlines)
                case _Report(progress, steps, seconds_left):
                    now = time.monotonic()
                    deadlines = {each: now + left for each, left in seconds_left.items()}
                    reported.close()
                    for name, counts in progress.items():
                        reported.enter_context(reporting_progress(name, partial(dict, counts)))
                    for step in steps:
                        metrics.note_step(step)
                    await channel.send(must_hand_over(time.monotonic() - began))
                case Outcome() as outcome:
                    return outcome


async def _unless_stuck(talking: Awaitable[object], deadlines: Mapping[Try, float]) -> object:
    """Wait for the subprocess to speak or to listen. Raises Overdue or SubprocessLost."""
    left = max(0, min(deadlines.values(), default=math.inf) - time.monotonic())
    try:
        async with asyncio.timeout(min(left + _GRACE_SECONDS, _LONGEST_SILENCE)):
            return await talking
    except TimeoutError:
        now = time.monotonic()
        if overdue := frozenset(each for each, ends in deadlines.items() if ends <= now):
            raise Overdue(overdue) from None
        raise SubprocessLost from None


@dataclass(frozen=True)
class _Surroundings:
    settings: Settings
    temporal_address: str
    share: Share
    logged: dict[str, Any]


async def _do(
    work: Callable[[Subprocess], Awaitable[T]],
    around: _Surroundings,
    answers: dict[str, list[KeptAnswer]],
    overdue: frozenset[Try],
) -> T:
    structlog.contextvars.bind_contextvars(**around.logged)
    async with (
        Backend.open(around.settings, around.temporal_address) as backend,
        WorkerServices.open(backend) as services,
    ):
        with charged_to(around.share), collecting_progress() as read_progress:
            here = Subprocess(backend, services, answers, read_progress, overdue)

            async def do() -> T:
                return await work(here)

            try:
                return await alongside(do(), here.keep_checking_in())
            finally:
                await here.check_in()
                flushing = asyncio.create_task(asyncio.to_thread(tracing.flush))
                await asyncio.wait([flushing], timeout=_FLUSH_SECONDS)


async def _ask(question: object) -> Any:
    channel = messages.parent.get()
    assert channel, "only a subprocess has a worker to ask"
    return await channel.ask(question)
