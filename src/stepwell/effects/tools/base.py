from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from stepwell.adapters.egress.messages import Reply, Request
from stepwell.core.notes import Notes
from stepwell.core.tools.http import DEFAULT_SECONDS
from stepwell.effects.actor import Actor
from stepwell.effects.tools.connections import Connected


async def _go_ahead() -> None:
    pass


@dataclass(frozen=True)
class ToolCall:
    """What a tool is given besides its input."""

    actor: Actor
    notes: Notes
    idempotency_key: str | None = None
    """The same each time that this call is repeated, and different from every other call's."""
    timeout: float | None = None
    """The step's, which then also stands for each exchange that has none of its own."""
    confirm: Callable[[], Awaitable[None]] = _go_ahead
    """Awaited just before each outside effect. It raises if the work is no longer this worker's."""
    connection: Connected | None = None
    """`call_tool` sets it."""

    @property
    def seconds(self) -> float:
        return self.timeout or DEFAULT_SECONDS

    async def send(
        self, request: Request, timeout: float | None = None, *, follow_redirects: bool = True
    ) -> Reply:
        """Through the egress guard, with the connection's credentials. Raises Failure."""
        await self.confirm()
        sender = self.connection or self.actor.services.http
        return await sender.send(
            request, timeout=timeout or self.seconds, follow_redirects=follow_redirects
        )
