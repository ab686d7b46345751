"""What steps wait for, other than time. A wait ends once: it is answered, or it is called off."""

from typing import Any
from uuid import UUID

import asyncpg

from stepwell.core.errors import ClaimLost
from stepwell.db.database import Sql


async def find(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    return await sql.fetchrow("SELECT * FROM run_waits WHERE id = $1", id_)


async def insert(sql: Sql, run_id: UUID, **columns: Any) -> asyncpg.Record:
    """Raises ClaimLost if it is there already, or if the run is closed."""
    placeholders = ", ".join(f"${number}" for number in range(2, len(columns) + 2))
    wait = await sql.fetchrow(
        f"""
        INSERT INTO run_waits (run_id, {", ".join(columns)})
        SELECT id, {placeholders} FROM runs WHERE id = $1 AND finished_at IS NULL FOR SHARE
        ON CONFLICT DO NOTHING RETURNING *
        """,
        run_id,
        *columns.values(),
    )
    if wait is None:
        raise ClaimLost
    return wait


async def end_if_open(sql: Sql, id_: UUID) -> asyncpg.Record:
    """The wait as it ended, by this or by an answer that came just before."""
    [wait] = await sql.fetch(
        "UPDATE run_waits SET ended_at = coalesce(ended_at, now()) WHERE id = $1 RETURNING *", id_
    )
    return wait


async def end_under(sql: Sql, run_id: UUID, address: str) -> list[asyncpg.Record]:
    """The open waits of a step and the steps inside it. An empty address stands for all."""
    return await sql.fetch(
        """
        UPDATE run_waits SET ended_at = now()
        WHERE run_id = $1 AND ended_at IS NULL AND ($2 IN ('', address) OR address ^@ ($2 || '/'))
        RETURNING id, kind
        """,
        run_id,
        address,
    )


async def end_for(sql: Sql, subject_id: UUID) -> UUID | None:
    """Returns the run that was waiting for this run or job."""
    run_id: UUID | None = await sql.fetchval(
        """
        UPDATE run_waits SET ended_at = now()
        WHERE subject_id = $1 AND ended_at IS NULL RETURNING run_id
        """,
        subject_id,
    )
    return run_id


async def follow_retry(sql: Sql, job_id: UUID, retry_id: UUID) -> None:
    await sql.execute(
        "UPDATE run_waits SET subject_id = $2 WHERE subject_id = $1", job_id, retry_id
    )


async def lock_event_type(sql: Sql, type_: str, *, to_wait: bool) -> None:
    """So that a publisher sees a new wait, or else the wait sees the publisher's event."""
    function = "pg_advisory_xact_lock" if to_wait else "pg_advisory_xact_lock_shared"
    await sql.execute(f"SELECT {function}(hashtextextended('event/' || $1, 0))", type_)


async def paths_awaited(sql: Sql, type_: str) -> list[str]:
    """Each distinct value, by skipping through the index: there are few, and may be many waits."""
    first = "SELECT min(event_paths) FROM run_waits WHERE event_type = $1 AND ended_at IS NULL"
    rows = await sql.fetch(
        f"""
        WITH RECURSIVE each (paths) AS (
            ({first}) UNION ALL
            SELECT ({first} AND event_paths > paths) FROM each WHERE paths IS NOT NULL
        )
        SELECT paths FROM each WHERE paths IS NOT NULL
        """,
        type_,
    )
    return [row["paths"] for row in rows]


async def awaiting(sql: Sql, type_: str, paths: str, digest: bytes) -> list[asyncpg.Record]:
    return await sql.fetch(
        """
        SELECT * FROM run_waits
        WHERE event_type = $1 AND event_paths = $2 AND event_digest = $3 AND ended_at IS NULL
        """,
        type_,
        paths,
        digest,
    )


async def take_event(sql: Sql, id_: UUID, event: asyncpg.Record) -> bool:
    """Not one that had ended another of the run's waits before this one began."""
    taken = await sql.fetch(
        """
        UPDATE run_waits w SET ended_at = now(), subject_id = $2
        WHERE id = $1 AND ended_at IS NULL
            AND $3 BETWEEN events_since AND coalesce(expires_at, 'infinity')
            AND NOT EXISTS (
                SELECT FROM run_waits earlier WHERE earlier.run_id = w.run_id
                    AND earlier.subject_id = $2 AND earlier.ended_at < w.created_at
            )
        RETURNING 1
        """,
        id_,
        event["id"],
        event["created_at"],
    )
    return bool(taken)
