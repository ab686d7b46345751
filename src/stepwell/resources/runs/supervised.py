"""A leg's claims when it runs in a subprocess, where its worker keeps them for it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from uuid import UUID

from stepwell.adapters.telemetry.metrics import EndedStep
from stepwell.resources.executions.lease import Lease


class MustRunAlone(Exception):
    """The step has lost its worker so often that it may be the cause."""


@dataclass(frozen=True)
class Supervisor:
    """The worker, as the journal in one of its subprocesses sees it."""

    token: UUID
    """The token for every claim, whose lease the worker renews however busy the subprocess is."""
    is_alone: bool
    check_in: Callable[[], Awaitable[None]]
    note_step: Callable[[EndedStep], None]


class SupervisedLease(Lease):
    """A lease that is not lost by being late, but that a paused worker's subprocess lets lapse."""

    def __init__(
        self, seconds: float, renew: Callable[[Lease], Awaitable[bool]], supervisor: Supervisor
    ) -> None:
        super().__init__(seconds, renew)
        self.token = supervisor.token
        self._check_in = supervisor.check_in

    async def _extend(self) -> None:
        await self._check_in()
        await self._extend_within(None)
