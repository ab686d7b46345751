"""The identity and the means with which one execution acts on the world."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from uuid import UUID

from stepwell.core.access import Principal
from stepwell.core.base_definition import check_name
from stepwell.core.cause import Cause
from stepwell.core.errors import Failure
from stepwell.core.masking import Masker
from stepwell.effects.heavy.governors import EffectGovernor
from stepwell.effects.pacing.traffic import Traffic
from stepwell.effects.services import WorkerServices
from stepwell.resources.accounts import service as accounts
from stepwell.resources.backend import Backend
from stepwell.resources.secrets import service as secrets


@dataclass(frozen=True)
class Actor:
    """An execution's executor, with the services and the masker that its effects use."""

    backend: Backend
    services: WorkerServices
    executor_id: UUID
    cause: Cause | None
    """The cause of whatever this execution starts."""
    masker: Masker
    root_id: UUID | None = None
    """The id shared by a job and its retries, or by a run, its retries and the runs it calls."""
    on_secret: Callable[[str], Awaitable[None]] | None = None
    """A callback that gets the name of each secret read, once the masker knows its value."""
    traffic: Traffic = field(default_factory=Traffic)
    governor: EffectGovernor = field(default_factory=EffectGovernor)

    async def executor(self) -> Principal:
        """Return the executor with its present rights. Raises Failure."""
        async with self.backend.db.connection() as sql:
            return await accounts.executor(sql, self.executor_id)

    async def account(self) -> Principal:
        """Return the executor with its administrative roles, which are otherwise left out.

        This is for starting what a schedule of the same account could also start.
        """
        async with self.backend.db.connection() as sql:
            return await accounts.acting(sql, self.executor_id)

    async def secret(self, name: str) -> str:
        """Return a secret's value, and mask it from here on."""
        try:
            check_name(name)
        except ValueError:
            raise Failure("no_access", "No access: that is not the name of a secret.") from None
        value = await secrets.reveal(self.backend, await self.executor(), name)
        self.masker.learn(value)
        if self.on_secret:
            await self.on_secret(name)
        return value
