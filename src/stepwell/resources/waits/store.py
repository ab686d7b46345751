"""What steps wait for, other than time. A wait ends once: it is answered, or it is called off."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import asyncpg

from stepwell.core.errors import ClaimLost
from stepwell.db.database import Sql

_EVENTS = """
    SELECT id, type, metadata, input_id, created_at FROM events e
    WHERE type = $1 AND created_at >= $2 AND only_for IS NULL
"""


class Earlier(NamedTuple):
    """A step that came before a wait or, with `passes`, that many of a loop's first passes."""

    address: str
    passes: int | None = None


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
        """
        UPDATE run_waits SET ended_at = coalesce(ended_at, now()), events_used = '{}'
        WHERE id = $1 RETURNING *
        """,
        id_,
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


async def end_for(sql: Sql, subject_id: UUID) -> asyncpg.Record | None:
    """The wait for this run or job, if there was one."""
    query = """
        UPDATE run_waits SET ended_at = now() WHERE subject_id = $1 AND ended_at IS NULL RETURNING *
    """
    return await sql.fetchrow(query, subject_id)


async def follow_retry(sql: Sql, job_id: UUID, retry_id: UUID) -> None:
    await sql.execute(
        "UPDATE run_waits SET subject_id = $2 WHERE subject_id = $1", job_id, retry_id
    )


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
    """A wait that has ended forgets `events_used`, which in a loop grows with every pass."""
    taken = await sql.fetch(
        """
        UPDATE run_waits SET ended_at = now(), subject_id = $2, events_used = '{}'
        WHERE id = $1 AND ended_at IS NULL AND $2 <> ALL(events_used)
            AND $3 BETWEEN events_since AND coalesce(expires_at, 'infinity')
        RETURNING 1
        """,
        id_,
        event["id"],
        event["created_at"],
    )
    return bool(taken)


async def attempts_up_to(sql: Sql, run: asyncpg.Record) -> dict[UUID, datetime]:
    """The run and those that it is a retry of, with when each was accepted."""
    rows = await sql.fetch(
        """
        WITH RECURSIVE attempts AS (
            SELECT id, retry_of, created_at FROM runs WHERE id = $1 UNION ALL
            SELECT r.id, r.retry_of, r.created_at FROM runs r JOIN attempts a ON r.id = a.retry_of
        )
        SELECT id, created_at FROM attempts
        """,
        run["id"],
    )
    return {row["id"]: row["created_at"] for row in rows}


async def events_taken(sql: Sql, run_ids: list[UUID], places: list[Earlier]) -> list[UUID]:
    """The events that ended the waits at these places, or inside them.

    Only the latest wait at an address counts, since a retry may take the events in another order.
    """
    rows = await sql.fetch(
        """
        SELECT DISTINCT ON (address) subject_id
        FROM run_waits, unnest($2::text[], $3::integer[]) AS earlier (prefix, passes)
        WHERE run_id = ANY($1) AND kind = 'event' AND CASE
            WHEN NOT (address || '/') ^@ prefix THEN false
            WHEN passes IS NULL THEN true
            ELSE substring(substr(address, length(prefix) + 1) FROM '^[0-9]+')::integer < passes
        END
        ORDER BY address, seq DESC
        """,
        run_ids,
        [f"{each.address}/" for each in places],
        [each.passes for each in places],
    )
    return list({row["subject_id"] for row in rows if row["subject_id"]})


async def undigested_events(sql: Sql, wait: asyncpg.Record, limit: int) -> list[asyncpg.Record]:
    return await sql.fetch(
        f"""
        {_EVENTS} AND NOT EXISTS (SELECT FROM event_digests WHERE event_id = e.id AND paths = $3)
        LIMIT $4
        """,
        *(wait["event_type"], wait["events_since"], wait["event_paths"], limit),
    )


async def keep_digests(sql: Sql, paths: str, digests: dict[UUID, bytes]) -> None:
    await sql.execute(
        """
        INSERT INTO event_digests SELECT $1, * FROM unnest($2::uuid[], $3::bytea[])
        ON CONFLICT DO NOTHING
        """,
        paths,
        list(digests),
        list(digests.values()),
    )


async def matching_events(sql: Sql, wait: asyncpg.Record) -> list[asyncpg.Record]:
    return await sql.fetch(
        f"""
        {_EVENTS} AND id IN (SELECT event_id FROM event_digests WHERE paths = $3 AND digest = $4)
            AND id NOT IN (SELECT unnest(events_used) FROM run_waits WHERE id = $5)
        ORDER BY created_at, seq
        """,
        *(wait["event_type"], wait["events_since"], wait["event_paths"], wait["event_digest"]),
        wait["id"],
    )
