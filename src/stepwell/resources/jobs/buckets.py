"""Concurrency buckets. A job holds a slot from `granted_at` until it ends."""

import hashlib

from stepwell.core.jsonvalue import encode
from stepwell.db.database import Sql
from stepwell.resources.jobs.store import IS_DUE


def bucket_of(key: str) -> bytes:
    """A hash, since a key may be long, and may come from a hidden input."""
    return hashlib.sha256(encode(key)).digest()


async def lock(sql: Sql, bucket: bytes) -> None:
    """Take this before any job's row. Counting and then granting without it admits too many."""
    await sql.execute("SELECT pg_advisory_xact_lock($1)", int.from_bytes(bucket[:8], signed=True))


async def grant(sql: Sql, bucket: bytes) -> list[str]:
    """Give slots in order of coming due, until a job does not fit. Returns their workflow ids."""
    granted = []
    while workflow_id := await sql.fetchval(
        f"""
        UPDATE jobs SET granted_at = clock_timestamp(), wake_wanted_at = now()
        WHERE id = (
            SELECT id FROM jobs
            WHERE bucket = $1 AND granted_at IS NULL AND finished_at IS NULL AND {IS_DUE}
            ORDER BY scheduled_for, seq LIMIT 1
        ) AND bucket_limit > (
            SELECT count(*) FROM jobs
            WHERE bucket = $1 AND granted_at IS NOT NULL AND finished_at IS NULL
        )
        RETURNING workflow_id
        """,
        bucket,
    ):
        granted.append(workflow_id)
    return granted
