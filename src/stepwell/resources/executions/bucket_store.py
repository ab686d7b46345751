"""The queues of concurrency buckets, which are the open runs and jobs that share a key."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.rows import Row

_QUEUED = "bucket IS NOT NULL AND granted_at IS NULL AND finished_at IS NULL"
_WAITS = "bucket = $1 AND granted_at IS NULL AND finished_at IS NULL"
_HOLDS = "bucket = $1 AND granted_at IS NOT NULL AND finished_at IS NULL"


async def lock(sql: Sql, bucket: bytes) -> None:
    """Lock a bucket before any row in it. Counting and granting without this admits too many."""
    await sql.execute("SELECT pg_advisory_xact_lock($1)", int.from_bytes(bucket[:8], signed=True))


@dataclass(frozen=True)
class Grant(Row):
    """A run or a job that has just been granted a slot."""

    QUERY = f"""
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
            WHERE id = (SELECT id FROM fitting)
            RETURNING id, workflow_id, false AS is_run,
                CASE WHEN is_queued THEN share_key END AS queued_in
        ), run AS (
            UPDATE runs SET granted_at = clock_timestamp()
            WHERE id = (SELECT id FROM fitting)
            RETURNING id, workflow_id, true, CASE WHEN is_queued THEN share_key END
        )
        SELECT * FROM job UNION ALL SELECT * FROM run
        """

    id: UUID
    workflow_id: str
    is_run: bool
    queued_in: str | None
    """The key of its share, if it is in that one's queue and so has no workflow to wake."""


async def grant_next(sql: Sql, bucket: bytes) -> Grant | None:
    """Grant a slot to the next in the bucket's queue and return it, or None if it does not fit.

    Slots go in order of coming due, so one that does not fit holds up those behind it.
    """
    return await Grant.first(sql, Grant.QUERY, bucket)


@dataclass(frozen=True)
class Waiters(Row):
    """The oldest run or job of a definition that waits for a slot, and how many wait in all."""

    QUERY = f"""
        SELECT DISTINCT ON (definition_id) *,
            count(*) OVER definition AS waiting, max(due) OVER definition AS latest
        FROM (
            SELECT 'run' AS noun, id, definition_id, bucket, created_at AS due FROM runs
            WHERE {_QUEUED}
            UNION ALL SELECT 'job', id, definition_id, bucket, scheduled_for FROM jobs
            WHERE {_QUEUED}
        ) waiters WHERE due <= $1
        WINDOW definition AS (PARTITION BY definition_id) ORDER BY definition_id, due
        """

    noun: Literal["run", "job"]
    id: UUID
    definition_id: UUID
    bucket: bytes
    due: datetime
    waiting: int
    latest: datetime
    """The time at which the last of the waiters came due."""


async def waiting_since(sql: Sql, moment: datetime) -> list[Waiters]:
    """Return, for each definition, the work that was due by then and still has no slot."""
    return await Waiters.all(sql, Waiters.QUERY, moment)


@dataclass(frozen=True)
class Holder(Row):
    """A run or a job that holds a slot."""

    QUERY = f"""
        SELECT holders.*, d.name FROM (
            SELECT 'run' AS noun, id, definition_id, granted_at FROM runs WHERE {_HOLDS}
            UNION ALL SELECT 'job', id, definition_id, granted_at FROM jobs WHERE {_HOLDS}
        ) holders JOIN definitions d ON d.id = definition_id ORDER BY granted_at
        """

    noun: Literal["run", "job"]
    id: UUID
    definition_id: UUID
    granted_at: datetime
    name: str


async def holders(sql: Sql, bucket: bytes) -> list[Holder]:
    """Return what holds the bucket's slots, the one that has held its slot longest first."""
    return await Holder.all(sql, Holder.QUERY, bucket)
