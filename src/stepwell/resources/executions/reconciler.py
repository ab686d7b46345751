"""Repairs: rows whose workflow never started, or ended without saying so."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

import asyncpg
from temporalio.client import WorkflowExecutionStatus as Workflow

from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.core.together import together
from stepwell.resources.backend import Backend
from stepwell.resources.executions.change import Change, changing
from stepwell.resources.executions.starting import start_workflow
from stepwell.resources.executions.store import Executions

BATCH = 25
GRACE_SECONDS = 3
"""The process that accepted a start usually has its workflow running well within this."""

_ENDINGS = {
    Workflow.TERMINATED: (
        Status.CANCELLED,
        "terminated",
        "Its workflow was terminated in Temporal.",
    ),
    Workflow.CANCELED: (Status.CANCELLED, "cancelled", "Its workflow was cancelled in Temporal."),
    Workflow.TIMED_OUT: (Status.EXPIRED, "workflow_timed_out", "Its workflow timed out."),
}
_LOST = (Status.ERROR, "workflow_lost", "Its workflow failed, or is gone from Temporal.")


@dataclass(frozen=True)
class Reconciler:
    backend: Backend
    kind: Executions
    stop: Callable[[Change, UUID, Status, Json], Awaitable[bool]]

    async def start_unstarted(self) -> None:
        while True:
            async with self.backend.db.connection() as sql:
                rows = await self.kind.undispatched(sql, GRACE_SECONDS, BATCH)
            if not rows:
                return
            await together(start_workflow(self.backend, self.kind, row) for row in rows)
            async with self.backend.db.connection() as sql:
                await self.kind.mark_dispatched(sql, [row["id"] for row in rows])

    async def close_ended(self, since: datetime) -> None:
        ended = self.backend.temporal.ended_abruptly(self.kind.workflow_type, since)
        if workflow_ids := [id_ async for id_ in ended]:
            async with self.backend.db.connection() as sql:
                rows = await self.kind.open_among(sql, workflow_ids)
            await self._confirm_and_close(rows)

    async def sweep(self, after: int) -> int:
        """Check a few open rows, for what a search cannot show. Returns where to go on."""
        async with self.backend.db.connection() as sql:
            rows = await self.kind.open_after(sql, after, BATCH)
        await self._confirm_and_close(rows)
        return rows[-1]["seq"] if len(rows) == BATCH else 0

    async def _confirm_and_close(self, rows: Iterable[asyncpg.Record]) -> None:
        for row in rows:
            # A reset terminates one execution and goes on in another, so ask about the latest.
            latest = await self.backend.temporal.status_of(row["workflow_id"])
            if latest in (Workflow.RUNNING, Workflow.CONTINUED_AS_NEW):
                continue
            status, code, message = _ENDINGS.get(latest, _LOST) if latest else _LOST
            async with changing(self.backend) as change:
                await self.stop(change, row["id"], status, {"code": code, "message": message})
