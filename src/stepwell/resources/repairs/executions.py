"""Repairs the executions whose workflow never started, or ended without closing them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from temporalio.client import WorkflowExecutionStatus as Workflow

from stepwell.adapters.temporal import StartRefused
from stepwell.core.errors import ErrorInfo
from stepwell.core.status import Status
from stepwell.core.together import each_of
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.executions.rows import (
    ExecutionRow,
)
from stepwell.resources.executions.starting import Stop, start_workflow
from stepwell.resources.executions.store import AnyExecutions
from stepwell.resources.repairs import store
from stepwell.resources.repairs.rounds import BATCH, GRACE_SECONDS, Cursor

_STARTS_AT_ONCE = 4
"""More would only queue in a Temporal that is short of CPU, and then all time out together."""
_SEARCH_LAG = timedelta(minutes=1)
_FIRST_LOOK_BACK = timedelta(days=1)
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
    """The repairs for one kind of execution."""

    backend: Backend
    kind: AnyExecutions
    stop: Stop

    async def start_unstarted(self, cursor: Cursor) -> None:
        """Start the rows that have no workflow. After a failure, go on behind those that failed."""
        while True:
            async with self.backend.db.connection() as sql:
                rows = await store.undispatched(
                    sql, self.kind, GRACE_SECONDS, cursor.at or 0, BATCH
                )
            cursor.advance([row.seq for row in rows], BATCH)
            started: list[UUID] = []
            try:
                await each_of((self._start(row, started) for row in rows), _STARTS_AT_ONCE)
            finally:
                if started:
                    async with self.backend.db.connection() as sql:
                        await self.kind.mark_dispatched(sql, started)
            if len(rows) < BATCH:
                return

    async def _start(self, row: ExecutionRow, started: list[UUID]) -> None:
        try:
            await start_workflow(self.backend, self.kind, row)
            started.append(row.id)
        except StartRefused as refusal:
            await self._close(row, Status.ERROR, "start_refused", str(refusal))

    async def close_ended(self, cursor: Cursor) -> None:
        """Close the rows whose workflows have ended abruptly since the last search."""
        now = datetime.now(UTC)
        since = datetime.fromisoformat(cursor.at) if cursor.at else now - _FIRST_LOOK_BACK
        ended = self.backend.temporal.ended_abruptly(self.kind.workflow_type, since - _SEARCH_LAG)
        if workflow_ids := [id_ async for id_ in ended]:
            async with self.backend.db.connection() as sql:
                rows = await self.kind.open_among(sql, workflow_ids)
            await self._close_if_ended(rows)
        cursor.at = now.isoformat()

    async def sweep(self, cursor: Cursor) -> None:
        """Check the next few open rows, for what a search cannot show."""
        async with self.backend.db.connection() as sql:
            rows = await self.kind.open_after(sql, cursor.at or 0, BATCH)
        cursor.advance([row.seq for row in rows], BATCH)
        await self._close_if_ended(rows)

    async def _close_if_ended(self, rows: Iterable[ExecutionRow]) -> None:
        async def confirm(row: ExecutionRow) -> None:
            # A reset terminates one execution and goes on in another, so ask about the latest.
            latest = await self.backend.temporal.status_of(row.workflow_id)
            if latest not in (Workflow.RUNNING, Workflow.CONTINUED_AS_NEW):
                await self._close(row, *_ENDINGS.get(latest, _LOST) if latest else _LOST)

        await each_of(map(confirm, rows), at_once=1)

    async def _close(self, row: ExecutionRow, status: Status, code: str, message: str) -> None:
        async with changing(self.backend) as change:
            await self.stop(change, row.id, status, ErrorInfo(code, message))
