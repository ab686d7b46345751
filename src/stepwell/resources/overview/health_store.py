"""Finds open and overdue work, and a sample of files, for the metrics and `stepwell doctor`."""

from dataclasses import dataclass
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.rows import Row

_FILES_SAMPLED = 5
_LATE = "now() - interval '2 minutes'"
_OPEN = "status IN ('PENDING', 'PROCESSING')"
_UNSTARTED = f"status = 'PENDING' AND NOT (is_dispatched OR is_queued) AND created_at < {_LATE}"
_STUCK = {
    "runs that never started": f"runs WHERE {_UNSTARTED}",
    "jobs that never started": f"jobs WHERE {_UNSTARTED}",
    "webhooks that never started": f"deliveries WHERE {_UNSTARTED}",
    "jobs whose worker is gone": f"jobs WHERE status = 'PROCESSING' AND lease_until < {_LATE}",
    "runs whose worker is gone": f"""
        runs r WHERE status = 'PROCESSING' AND EXISTS (
            SELECT FROM run_steps WHERE run_id = r.id AND path = ''
                AND status = 'PROCESSING' AND lease_until < {_LATE}
        )""",
    "events that were not passed on": f"events WHERE {_OPEN} AND created_at < {_LATE} "
    "AND id IN (SELECT subject FROM errands WHERE kind = 'fan-out')",
}
_SLOW = {
    "jobs that wait for a free worker": f"""
        jobs WHERE status = 'PENDING' AND (bucket IS NULL OR granted_at IS NOT NULL)
            AND greatest(scheduled_for, granted_at) < {_LATE}""",
    "webhooks that wait for a free worker": f"""
        deliveries WHERE {_OPEN} AND greatest(next_attempt_at, lease_until) < {_LATE}""",
    "background tasks that keep failing": "errands WHERE failures >= 5",
}


@dataclass(frozen=True)
class Overdue:
    """Records of one sort that should have moved on by now."""

    description: str
    count: int
    example_id: str


async def stuck_work(sql: Sql) -> list[Overdue]:
    return await _overdue(sql, _STUCK)


async def slow_work(sql: Sql) -> list[Overdue]:
    return await _overdue(sql, _SLOW)


async def _overdue(sql: Sql, sources: dict[str, str]) -> list[Overdue]:
    found = []
    for description, rows in sources.items():
        [(count, example_id)] = await sql.fetch(f"SELECT count(*), min(id::text) FROM {rows}")
        if count:
            found.append(Overdue(description, count, example_id))
    return found


async def sample_of_blobs(sql: Sql) -> list[UUID]:
    """Return the blobs of some payloads, and of the oldest and newest files that are not empty."""
    ends = (
        f"({query} ORDER BY seq {order} LIMIT {_FILES_SAMPLED})"
        for order in ("ASC", "DESC")
        for query in (
            "SELECT blob_id FROM files WHERE expires_at IS NULL AND size > 0",
            "SELECT v.id FROM storage_entries e JOIN storage_versions v "
            "ON v.entry_id = e.id AND v.number = e.version WHERE size > 0",
        )
    )
    payloads = f"(SELECT blob_id FROM payloads WHERE blob_id IS NOT NULL LIMIT {_FILES_SAMPLED})"
    return [blob_id for [blob_id] in await sql.fetch(" UNION ".join([*ends, payloads]))]


_OPEN_WORK = """
    SELECT 'run' AS kind, status, created_at AS due, bucket, granted_at FROM runs
    WHERE status IN ('PENDING', 'PROCESSING')
    UNION ALL SELECT 'job', status, scheduled_for, bucket, granted_at FROM jobs
    WHERE status IN ('PENDING', 'PROCESSING')
    UNION ALL SELECT 'delivery', status, next_attempt_at, NULL, NULL FROM deliveries
    WHERE status IN ('PENDING', 'PROCESSING')
"""
_IS_DUE = "status = 'PENDING' AND due <= now()"
_LACKS_SLOT = f"{_IS_DUE} AND bucket IS NOT NULL AND granted_at IS NULL"


@dataclass(frozen=True)
class OpenWork(Row):
    """The open executions of one kind, or of all kinds. Ages are in seconds."""

    QUERY = f"""
        SELECT kind,
            count(*) FILTER (WHERE status = 'PENDING') AS pending,
            count(*) FILTER (WHERE status = 'PROCESSING') AS processing,
            date_part('epoch', now() - min(greatest(due, granted_at))
                FILTER (WHERE {_IS_DUE} AND NOT ({_LACKS_SLOT}))) AS oldest_due,
            count(DISTINCT bucket) FILTER (WHERE {_LACKS_SLOT}) AS full_buckets,
            count(*) FILTER (WHERE {_LACKS_SLOT}) AS waiters,
            date_part('epoch', now() - min(due) FILTER (WHERE {_LACKS_SLOT})) AS oldest_waiter
        FROM ({_OPEN_WORK}) AS open GROUP BY GROUPING SETS (kind, ())
    """

    kind: str | None
    pending: int
    processing: int
    oldest_due: float | None
    full_buckets: int
    waiters: int
    oldest_waiter: float | None


async def open_work(sql: Sql) -> list[OpenWork]:
    return list(map(OpenWork.of, await sql.fetch(OpenWork.QUERY, timeout=5)))
