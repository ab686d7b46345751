"""The connections that every service works with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from dataclasses import dataclass, field

from stepwell.adapters.blobs import Blobs
from stepwell.adapters.intake import Intake
from stepwell.adapters.keyring import Keyring
from stepwell.adapters.logging import configure_logging
from stepwell.adapters.settings import Settings
from stepwell.adapters.subprocesses.pool import Subprocesses
from stepwell.adapters.temporal import Temporal
from stepwell.core.errors import Unavailable
from stepwell.core.gathering import Gatherings
from stepwell.db.database import Database
from stepwell.db.notifications import Notifications
from stepwell.db.readiness import Readiness


@dataclass(frozen=True)
class Backend:
    settings: Settings
    db: Database
    temporal: Temporal
    keyring: Keyring
    notifications: Notifications
    blobs: Blobs
    readiness: Readiness
    subprocesses: Subprocesses
    intake: Intake = field(default_factory=Intake)
    gatherings: Gatherings = field(default_factory=Gatherings)

    @classmethod
    @asynccontextmanager
    async def open(
        cls, settings: Settings, temporal_address: str | None = None
    ) -> AsyncIterator["Backend"]:
        configure_logging(settings.log_level)
        keyring = Keyring(settings.encryption_keys.get_secret_value())
        temporal = Temporal(temporal_address)
        url = settings.database_url.get_secret_value()
        async with Database.open(url, settings.database_pool_size) as db:
            blobs, notifications = Blobs(settings.storage), Notifications(db.connector)
            with closing(Subprocesses()) as subprocesses:
                yield cls(
                    settings,
                    db,
                    temporal,
                    keyring,
                    notifications,
                    blobs,
                    Readiness(db),
                    subprocesses,
                )

    def gathering_hints(self) -> AbstractAsyncContextManager[None]:
        """Send hints in batches, which is worth a connection to a process that commits often."""
        return self.db.announcer.gathering(self.notifications.wake)

    async def states(self) -> dict[str, str]:
        """Say of each service that it is "ok", or else what is wrong with it."""
        postgres, temporal = await asyncio.gather(self.readiness.state(), self._temporal_state())
        return {"postgres": postgres, "temporal": temporal}

    async def _temporal_state(self) -> str:
        try:
            await self.temporal.check()
        except Unavailable:
            return "unavailable"
        return "ok"
