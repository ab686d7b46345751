"""The metrics that are read from PostgreSQL, and so are the same from every process."""

import asyncio
import time
from contextlib import suppress

from stepwell.adapters.telemetry import metrics
from stepwell.core.errors import Unavailable
from stepwell.core.incidents import IncidentCause
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.incidents import store as incidents
from stepwell.resources.repairs import store as repairs

_FRESH_SECONDS = 5
_OPEN = """
    SELECT 'run' AS kind, status, created_at AS due, bucket, granted_at FROM runs
    WHERE status IN ('PENDING', 'PROCESSING')
    UNION ALL SELECT 'job', status, scheduled_for, bucket, granted_at FROM jobs
    WHERE status IN ('PENDING', 'PROCESSING')
    UNION ALL SELECT 'delivery', status, next_attempt_at, NULL, NULL FROM deliveries
    WHERE status IN ('PENDING', 'PROCESSING')
"""
_IS_DUE = "status = 'PENDING' AND due <= now()"
_LACKS_SLOT = f"{_IS_DUE} AND bucket IS NOT NULL AND granted_at IS NULL"


class Gauges:
    """Anyone may ask for metrics, so asking often reads no more often."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._reading = asyncio.Lock()
        self._fresh_until = 0.0

    async def exposition(self) -> bytes:
        async with self._reading:
            if time.monotonic() >= self._fresh_until:
                for service, state in (await self._backend.states()).items():
                    metrics.SERVICE_UP.labels(service).set(state == "ok")
                with suppress(Unavailable):
                    async with self._backend.db.connection() as sql:
                        await _read(sql)
                        await _read_incidents_and_repairs(sql)
                self._fresh_until = time.monotonic() + _FRESH_SECONDS
        return metrics.exposition()


async def _read(sql: Sql) -> None:
    rows = await sql.fetch(
        f"""
        SELECT kind,
            count(*) FILTER (WHERE status = 'PENDING') AS pending,
            count(*) FILTER (WHERE status = 'PROCESSING') AS processing,
            extract(epoch FROM now() - min(greatest(due, granted_at))
                FILTER (WHERE {_IS_DUE} AND NOT ({_LACKS_SLOT}))) AS oldest_due,
            count(DISTINCT bucket) FILTER (WHERE {_LACKS_SLOT}) AS full_buckets,
            count(*) FILTER (WHERE {_LACKS_SLOT}) AS waiters,
            extract(epoch FROM now() - min(due) FILTER (WHERE {_LACKS_SLOT})) AS oldest_waiter
        FROM ({_OPEN}) AS open GROUP BY GROUPING SETS (kind, ())
        """,
        timeout=5,
    )
    by_kind = {row["kind"]: dict(row) for row in rows}
    for kind in metrics.KINDS:
        row = by_kind.get(kind, {})
        metrics.OPEN.labels(kind, "PENDING").set(row.get("pending", 0))
        metrics.OPEN.labels(kind, "PROCESSING").set(row.get("processing", 0))
        metrics.OLDEST_DUE.labels(kind).set(row.get("oldest_due") or 0)
    metrics.FULL_BUCKETS.set(by_kind[None]["full_buckets"])
    metrics.BUCKET_WAITERS.set(by_kind[None]["waiters"])
    metrics.OLDEST_BUCKET_WAITER.set(by_kind[None]["oldest_waiter"] or 0)


async def _read_incidents_and_repairs(sql: Sql) -> None:
    counts = await incidents.open_counts(sql)
    for cause in IncidentCause:
        metrics.OPEN_INCIDENTS.labels(cause).set(counts.get(cause, 0))
    for name, moment in (await repairs.last_successes(sql)).items():
        metrics.REPAIR_SUCCESS.labels(name).set(moment)
