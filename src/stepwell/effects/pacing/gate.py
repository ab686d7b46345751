"""The gate that every request of a tool passes: its rate limits, its run's pauses and share."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import httpx

from stepwell.adapters.egress.messages import Exchange, Reply
from stepwell.core.errors import Failure
from stepwell.core.interpreter.calling_off import is_called_off, note_effect
from stepwell.core.interpreter.marking import EffectMark
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.timeouts import off_the_clock
from stepwell.effects.actor import Actor
from stepwell.effects.pacing.holding import seconds_until
from stepwell.effects.pacing.lines import Line, Turn
from stepwell.effects.pacing.pauses import Destination
from stepwell.resources.pacing.turns import Limit

_USUAL_PAUSE_SECONDS = 1
_CALLED_OFF_FOR = timedelta(seconds=2)
"""An item goes on after this long if another of its branches has had an effect meanwhile."""


@dataclass
class Pace:
    """How one call of a tool is held back, and what its requests have met so far."""

    limit: Limit | None = None
    """The step's own rate limit."""
    may_start_over: bool = False
    """Whether the call may give up its worker and be made anew, since that would repeat nothing."""
    mark: EffectMark = field(default_factory=EffectMark)
    is_effect_presumed: bool = False
    held: Waiting | None = None
    is_excused: bool = False
    has_socket: bool = False
    accepted_by: set[Destination] = field(default_factory=set)

    async def presume_effect(self) -> None:
        """Set the mark for a tool that may act unseen, until a rate limit holds it back."""
        await self.mark.set()
        self.is_effect_presumed = True

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Surround the call. If it was held back it waits, whatever the tool has made of that."""
        try:
            yield
        except Failure as failure:
            failure.is_excused = self.is_excused
            if not self.held:
                raise
        if self.held:
            raise self.held.again()
        for destination in self.accepted_by:
            destination.has_served = True


@dataclass(frozen=True)
class Gate:
    actor: Actor
    pace: Pace
    confirm: Callable[[], Awaitable[None]]
    limits_on: Callable[[httpx.URL | None], Sequence[Limit]]

    async def exchange(self, url: httpx.URL, exchange: Exchange) -> Reply:
        """Make one exchange as soon as it may be made. Raises Waiting."""
        key = hashlib.sha256(b"%s://%s" % (url.raw_scheme, url.netloc)).digest()
        line = self._line_for(url)
        async with AsyncExitStack() as held:
            turn = await self._admit(held, line, key)

            async def before_writing() -> None:
                # Connecting may have taken long, or the client is sending the request once more.
                nonlocal turn
                while turn and not turn.is_usable:
                    spent, turn = turn, None
                    await spent.end()
                    if not spent.is_used:
                        await self.pace.mark.take_back()
                    turn = await self._admit(None, line, None)
                if turn:
                    turn.use()

            reply = None
            try:
                reply = await exchange(before_writing if turn else None)
                await self._heed(key, reply)
                return reply
            finally:
                if turn:
                    await turn.end(is_answered=reply is not None)

    @asynccontextmanager
    async def other_effect(self) -> AsyncIterator[None]:
        """Count an effect that is no HTTP exchange as one request. Raises Waiting."""
        async with AsyncExitStack() as held:
            turn = await self._admit(held, self._line_for(None), None)
            had_socket, self.pace.has_socket = self.pace.has_socket, True
            try:
                if turn:
                    turn.use()
                yield
            finally:
                self.pace.has_socket = had_socket
                if turn:
                    await turn.end()

    def _line_for(self, url: httpx.URL | None) -> Line | None:
        limits = self.limits_on(url)
        return self.actor.traffic.line_for(self.actor.backend.db, limits) if limits else None

    async def _admit(
        self, held: AsyncExitStack | None, line: Line | None, key: bytes | None
    ) -> Turn | None:
        """Wait until the request may go. What it holds while in flight is put on `held`."""
        was_presumed, self.pace.is_effect_presumed = self.pace.is_effect_presumed, False
        if was_presumed and line:
            await self.pace.mark.take_back()
        turn = await self._wait(held, line, key)
        await self.pace.mark.set()
        return turn

    async def _wait(
        self, held: AsyncExitStack | None, line: Line | None, key: bytes | None
    ) -> Turn | None:
        # One that has its slot must not queue behind the first, which may be waiting for that slot.
        has_slot = held is None or self.pace.has_socket
        with off_the_clock():
            while True:
                try:
                    async with line.first if line and not has_slot else nullcontext():
                        turn = await self._wait_as_first(held, line, key)
                        self.pace.may_start_over = False
                        note_effect()
                        return turn
                except Waiting as waiting:
                    if self.pace.may_start_over:
                        self.pace.held = waiting.again()
                        raise
                    await asyncio.sleep(seconds_until(waiting.until))

    async def _wait_as_first(
        self, held: AsyncExitStack | None, line: Line | None, key: bytes | None
    ) -> Turn | None:
        traffic = self.actor.traffic
        while True:
            async with AsyncExitStack() as taken:
                # A tool that makes a request while its socket is open must not wait for itself.
                if held and not self.pace.has_socket:
                    await taken.enter_async_context(traffic.slot())
                destination = await traffic.pauses.find(key) if key and traffic.pauses else None
                if destination:
                    await taken.enter_async_context(destination.admitting())
                if line or destination:
                    self._stop_if_called_off()
                if self.pace.may_start_over:
                    self.actor.services.drain.hand_over_if_begun()
                turn = await line.turn() if line else None
                if turn or not line:
                    await self.confirm()
                    if self.pace.held:  # Another request of this call was, so all will be repeated.
                        raise self.pace.held.again()
                    if held:
                        held.push_async_exit(taken.pop_all())
                    return turn

    def _stop_if_called_off(self) -> None:
        """Raise Waiting for a failing loop's item, which its loop then leaves as it is."""
        if self.pace.may_start_over and is_called_off():
            until = datetime.now(UTC) + _CALLED_OFF_FOR
            raise Waiting(until, is_timed=True, held_by="the end of its loop, which is failing")

    async def _heed(self, key: bytes, reply: Reply) -> None:
        """Pause the run's requests to a destination that has turned one away, if it asks that."""
        self.pace.is_excused = False
        if not (pauses := self.actor.traffic.pauses):
            return
        asked = reply.retry_after if reply.status >= 400 else None
        if asked is not None or reply.status == 429:
            paused = await pauses.pause(key, _USUAL_PAUSE_SECONDS if asked is None else asked)
            self.pace.is_excused = paused.had_served
            self.pace.accepted_by.discard(paused)
        elif destination := pauses.destinations.get(key):
            destination.note_accepted()
            self.pace.accepted_by.add(destination)
