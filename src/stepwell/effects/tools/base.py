"""The context that every tool is called with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

import httpx

from stepwell.adapters.egress.messages import Reply, Request
from stepwell.core.notes import Notes
from stepwell.core.tools.http import DEFAULT_SECONDS
from stepwell.effects.actor import Actor
from stepwell.effects.pacing.gate import Gate, Pace
from stepwell.effects.tools.connections import OpenConnection
from stepwell.effects.tools.parts import Parts
from stepwell.resources.pacing.turns import Limit


async def _go_ahead() -> None:
    pass


@dataclass(frozen=True)
class ToolCall:
    """Everything that a tool is given besides its input."""

    actor: Actor
    notes: Notes
    idempotency_key: str | None = None
    """A key that stays the same when this call is repeated, and that no other call has."""
    timeout: float | None = None
    """The step's timeout, which also holds for each exchange that has none of its own."""
    confirm: Callable[[], Awaitable[None]] = _go_ahead
    """A check before each outside effect, which raises if this worker has lost the work."""
    connection: OpenConnection | None = None
    """The connection whose credentials requests carry. `call_tool` sets it."""
    pace: Pace = field(default_factory=Pace)
    parts: Parts | None = None
    """Where a call of many requests keeps its work, so that it can wait between two of them."""

    @property
    def seconds(self) -> float:
        return self.timeout or DEFAULT_SECONDS

    @property
    def gate(self) -> Gate:
        return Gate(self.actor, self.pace, self.confirm, self._limits_on)

    def _limits_on(self, url: httpx.URL | None) -> list[Limit]:
        """Return a request's rate limits. A redirect may lead it away from the connection's."""
        connected = self.connection
        is_covered = connected and (url is None or connected.covers(url))
        shared = connected.limit if connected and is_covered else None
        return [each for each in (self.pace.limit, shared) if each]

    async def send(
        self, request: Request, timeout: float | None = None, *, follow_redirects: bool = True
    ) -> Reply:
        """Send a request through the egress guard, with the connection's credentials.

        Raises Failure, or Waiting if the request is held back.
        """
        sender = self.connection or self.actor.services.http
        send = partial(
            sender.send,
            request,
            timeout=timeout or self.seconds,
            follow_redirects=follow_redirects,
            admit=self.gate.exchange,
        )
        maskers = [self.actor.masker, *([self.connection.scrubber] if self.connection else [])]
        reply = await self.actor.governor.exchange(request, send, maskers)
        self.pace.may_start_over = False  # A kept answer does not pass the gate, which notes this.
        return reply
