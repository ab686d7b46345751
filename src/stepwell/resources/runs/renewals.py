"""Renews the leases of many steps in one statement, so that waiting for a slow service is cheap."""

import asyncio
from contextlib import suppress
from uuid import UUID

from stepwell.core.errors import Unavailable
from stepwell.db.database import Database
from stepwell.resources.executions.lease import Lease
from stepwell.resources.runs import claim_store

_GATHERING_SECONDS = 0.1


class Renewals:
    """The renewals of one process. Those that fall due close together share a commit."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._next: tuple[dict[UUID, UUID], asyncio.Task[set[UUID]]] | None = None

    async def renew(self, run_id: UUID, lease: Lease) -> bool:
        """Extend the lease, and return whether it still holds its step. Raises Unavailable."""
        if not self._next:
            run_ids: dict[UUID, UUID] = {}
            self._next = run_ids, asyncio.create_task(self._send(run_ids, lease.seconds))
        run_ids, sending = self._next
        run_ids[lease.token] = run_id
        try:
            if lease.token in await asyncio.shield(sending):
                return True
        finally:
            run_ids.pop(lease.token, None)
        async with self._db.connection() as sql:  # Its row may only have been locked.
            return await claim_store.extend(sql, run_id, lease.token, lease.seconds)

    async def _send(self, run_ids: dict[UUID, UUID], seconds: float) -> set[UUID]:
        await asyncio.sleep(_GATHERING_SECONDS)
        self._next = None
        with suppress(Unavailable):  # Each holder then tries for itself.
            async with self._db.connection() as sql:
                return await claim_store.extend_unlocked(sql, run_ids, seconds)
        return set()
