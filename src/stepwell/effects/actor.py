"""One execution acting on the world."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from uuid import UUID

from stepwell.core.access import Principal
from stepwell.core.base_definition import check_name
from stepwell.core.cause import Cause
from stepwell.core.errors import Failure
from stepwell.core.masking import Masker
from stepwell.effects.services import WorkerServices
from stepwell.resources.accounts import service as accounts
from stepwell.resources.backend import Backend
from stepwell.resources.secrets import service as secrets


@dataclass(frozen=True)
class Actor:
    backend: Backend
    services: WorkerServices
    executor_id: UUID
    cause: Cause | None
    """The cause of whatever this execution starts."""
    masker: Masker
    root_id: UUID | None = None
    """Shared by a job and its retries, or by a run, its retries and the runs that it calls."""
    on_secret: Callable[[str], Awaitable[None]] | None = None
    """Is given the name of each secret that is read, once the masker knows its value."""

    async def executor(self) -> Principal:
        """Its rights as they are now. Raises Failure."""
        async with self.backend.db.connection() as sql:
            return await accounts.executor(sql, self.executor_id)

    async def account(self) -> Principal:
        """With its administrative roles, for what a schedule of its own could also do."""
        async with self.backend.db.connection() as sql:
            return await accounts.acting(sql, self.executor_id)

    async def secret(self, name: str) -> str:
        """It is masked from here on."""
        try:
            check_name(name)
        except ValueError:
            raise Failure("no_access", "No access: that is not the name of a secret.") from None
        value = await secrets.reveal(self.backend, await self.executor(), name)
        self.masker.learn(value)
        if self.on_secret:
            await self.on_secret(name)
        return value
