"""Concurrency buckets. A job or a run holds a slot from `granted_at` until it ends."""

import hashlib
from datetime import datetime
from uuid import UUID

import asyncpg

from stepwell.core.jsonvalue import encode
from stepwell.db.database import Sql
from stepwell.resources.change import Change
from stepwell.resources.executions.waking import wake_job, wake_run

_WAITS = "bucket = $1 AND granted_at IS NULL AND finished_at IS NULL"
_HOLDS = "bucket = $1 AND granted_at IS NOT NULL AND finished_at IS NULL"


def bucket_of(key: str) -> bytes:
    """A hash, since a key may be long, and may come from a hidden input."""
    return hashlib.sha256(encode(key)).digest()


async def lock(sql: Sql, bucket: bytes) -> None:
    """Take this before any row in it. Counting and then granting without it admits too many."""
    await sql.execute("SELECT pg_advisory_xact_lock($1)", int.from_bytes(bucket[:8], signed=True))


async def fill(change: Change, member: asyncpg.Record) -> list[UUID]:
    """Grant what fits in this job's or run's bucket, whose lock the change holds."""
    granted = []
    while row := await _grant_next(change.sql, member["bucket"]):
        granted.append(row["id"])
        if row["id"] == member["id"]:  # Its own workflow is about to read it anyway.
            continue
        if row["is_run"]:
            await wake_run(change, row["id"])
        else:
            wake_job(change, row["workflow_id"])
    return granted


async def _grant_next(sql: Sql, bucket: bytes) -> asyncpg.Record | None:
    """Slots go in order of coming due, so one that does not fit holds up those behind it."""
    return await sql.fetchrow(
        f"""
        WITH first AS (
            (
                SELECT id, scheduled_for AS due, bucket_limit FROM jobs
                WHERE {_WAITS} AND scheduled_for <= statement_timestamp()
                ORDER BY scheduled_for, seq LIMIT 1
            ) UNION ALL (
                SELECT id, created_at, bucket_limit FROM runs
                WHERE {_WAITS} ORDER BY created_at, seq LIMIT 1
            ) ORDER BY due LIMIT 1
        ), fitting AS (
            SELECT id FROM first WHERE bucket_limit >
                (SELECT count(*) FROM jobs WHERE {_HOLDS})
                + (SELECT count(*) FROM runs WHERE {_HOLDS})
        ), job AS (
            UPDATE jobs SET granted_at = clock_timestamp(), wake_wanted_at = now()
            WHERE id = (SELECT id FROM fitting) RETURNING id, workflow_id, false AS is_run
        ), run AS (
            UPDATE runs SET granted_at = clock_timestamp()
            WHERE id = (SELECT id FROM fitting) RETURNING id, workflow_id, true
        )
        SELECT * FROM job UNION ALL SELECT * FROM run
        """,
        bucket,
    )


async def waiting_since(sql: Sql, moment: datetime) -> list[asyncpg.Record]:
    """For each definition, its oldest run or job that was due by then and still has no slot.

    `waiting` counts all such, and `latest` is when the last of them came due.
    """
    queued = "bucket IS NOT NULL AND granted_at IS NULL AND finished_at IS NULL"
    return await sql.fetch(
        f"""
        SELECT DISTINCT ON (definition_id) *,
            count(*) OVER definition AS waiting, max(due) OVER definition AS latest
        FROM (
            SELECT 'run' AS noun, id, definition_id, bucket, created_at AS due FROM runs
            WHERE {queued}
            UNION ALL SELECT 'job', id, definition_id, bucket, scheduled_for FROM jobs
            WHERE {queued}
        ) waiters WHERE due <= $1
        WINDOW definition AS (PARTITION BY definition_id) ORDER BY definition_id, due
        """,
        moment,
    )


async def holders(sql: Sql, bucket: bytes) -> list[asyncpg.Record]:
    """What holds the bucket's slots, longest first."""
    return await sql.fetch(
        f"""
        SELECT holders.*, d.name FROM (
            SELECT 'run' AS noun, id, definition_id, granted_at FROM runs WHERE {_HOLDS}
            UNION ALL SELECT 'job', id, definition_id, granted_at FROM jobs WHERE {_HOLDS}
        ) holders JOIN definitions d ON d.id = definition_id ORDER BY granted_at
        """,
        bucket,
    )
