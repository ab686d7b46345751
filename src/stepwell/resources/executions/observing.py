"""Reports runs, jobs and deliveries to logs, traces and metrics."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import structlog

from stepwell.adapters.telemetry import metrics, tracing
from stepwell.core.errors import ErrorInfo
from stepwell.core.status import Status
from stepwell.resources.change import Change
from stepwell.resources.executions.rows import BucketedRow, ExecutionRow
from stepwell.resources.executions.store import AnyExecutions

log = structlog.get_logger()


@contextmanager
def working_on(kind: AnyExecutions, row: ExecutionRow) -> Iterator[None]:
    """Put new spans under the execution's own, and add its id to log lines."""
    with (
        tracing.under(tracing.of_execution(row.id, row.trace)),
        structlog.contextvars.bound_contextvars(**{f"{kind.noun}_id": str(row.id)}),
    ):
        yield


def note_start(kind: AnyExecutions, row: ExecutionRow) -> None:
    """Measure how long an execution waited to begin. The row was read just before it did."""
    due, granted = row.due_at, row.granted_at if isinstance(row, BucketedRow) else None
    if granted:
        metrics.BUCKET_WAIT.labels(kind.noun).observe(max(0, (granted - due).total_seconds()))
    metrics.QUEUE_WAIT.labels(kind.noun).observe(
        max(0, (row.now - (granted or due)).total_seconds())
    )


def note_end(
    change: Change, kind: AnyExecutions, row: ExecutionRow, status: Status, error: ErrorInfo | None
) -> None:
    """Count, trace and log an execution's end, once the change has committed."""
    code = error.code if error else None

    async def note() -> None:
        metrics.ENDED.labels(kind.noun, status).inc()
        if row.started_at:
            metrics.DURATION.labels(kind.noun).observe(
                (datetime.now(UTC) - row.started_at).total_seconds()
            )
        attributes = {f"stepwell.{kind.noun}.id": str(row.id), "stepwell.status": status.value}
        name = f"{kind.noun} {row.subject}"
        tracing.write_execution(row.id, row.trace, name, row.created_at, attributes, code)
        with working_on(kind, row):
            log.info(f"A {kind.noun} ended", of=row.subject, status=status.value, error=code)

    change.followups.append(note)
