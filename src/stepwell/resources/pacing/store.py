"""Stores the turns taken under rate limits, who waits for one, and the pauses of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.rows import Row

_AHEAD = """
    SELECT count(*) FROM rate_queue
    WHERE key = $1 AND due_at > statement_timestamp() - interval '0.3 s' AND place < coalesce(
        (SELECT place FROM rate_queue WHERE waiter_id = $2 AND key = $1), 9223372036854775807
    )
"""
"""Those before a waiter in the queue. One who is overdue keeps its place, but holds nobody up."""


async def lock(sql: Sql, key: bytes) -> None:
    await sql.execute("SELECT pg_advisory_xact_lock($1)", int.from_bytes(key[:8], signed=True))


@dataclass(frozen=True)
class Standing(Row):
    """Where one waiter stands under one limit."""

    QUERY = f"""
        SELECT statement_timestamp() AS now, ({_AHEAD}) AS ahead,
            (SELECT coalesce(max(number) + 1, 0) FROM rate_turns WHERE key = $1) AS next_number
    """

    now: datetime
    ahead: int
    next_number: int


async def standing(sql: Sql, key: bytes, waiter_id: UUID) -> Standing:
    return await Standing.one(sql, Standing.QUERY, key, waiter_id)


async def ahead_by(sql: Sql, key: bytes, waiter_id: UUID, moment: datetime) -> int:
    """Count those before the waiter who will have come for their turns by then."""
    return int(await sql.fetchval(f"{_AHEAD} AND due_at <= $3", key, waiter_id, moment))


async def seen_by(sql: Sql, key: bytes, number: int) -> datetime | None:
    query = "SELECT seen_by FROM rate_turns WHERE key = $1 AND number = $2"
    moment: datetime | None = await sql.fetchval(query, key, number)
    return moment


async def take_turn(
    sql: Sql, key: bytes, number: int, waiter_id: UUID, seen_by: datetime, span: timedelta
) -> None:
    await sql.execute(
        """
        WITH served AS (DELETE FROM rate_queue WHERE waiter_id = $3 AND key = $1)
        INSERT INTO rate_turns (key, number, seen_by, span) VALUES ($1, $2::bigint, $4, greatest(
            $5, (SELECT span FROM rate_turns WHERE key = $1 AND number = $2::bigint - 1)
        ))
        """,
        key,
        number,
        waiter_id,
        seen_by,
        span,
    )


async def note_seen(sql: Sql, numbers: Mapping[bytes, int], ago: timedelta) -> None:
    """Record by when the service had seen the request that took these turns."""
    await sql.execute(
        """
        UPDATE rate_turns SET seen_by = statement_timestamp() - $3::interval
        WHERE (key, number) IN (SELECT * FROM unnest($1::bytea[], $2::bigint[]))
        """,
        list(numbers),
        list(numbers.values()),
        ago,
    )


async def queue(sql: Sql, keys: Sequence[bytes], waiter_id: UUID, due_at: datetime) -> None:
    """Say when the waiter will ask again. It keeps any place that it has."""
    await sql.execute(
        """
        INSERT INTO rate_queue (waiter_id, key, due_at) SELECT $2, unnest($1::bytea[]), $3
        ON CONFLICT (waiter_id, key) DO UPDATE SET due_at = excluded.due_at
        """,
        keys,
        waiter_id,
        due_at,
    )


async def leave_queues(sql: Sql, waiter_id: UUID) -> None:
    await sql.execute("DELETE FROM rate_queue WHERE waiter_id = $1", waiter_id)


async def pause(sql: Sql, run_id: UUID, destination: bytes, ends_at: datetime) -> None:
    await sql.execute(
        """
        INSERT INTO run_pauses AS p (run_id, destination, ends_at) VALUES ($1, $2, $3)
        ON CONFLICT (run_id, destination) DO UPDATE SET ends_at = greatest(p.ends_at, $3)
        """,
        run_id,
        destination,
        ends_at,
    )


async def pauses(sql: Sql, run_id: UUID) -> dict[bytes, datetime]:
    rows = await sql.fetch("SELECT destination, ends_at FROM run_pauses WHERE run_id = $1", run_id)
    return {row["destination"]: row["ends_at"] for row in rows}


async def forget_old(sql: Sql) -> None:
    """Remove turns that no span holds any more, and places and pauses that are long past."""
    await sql.execute("DELETE FROM rate_turns WHERE seen_by + span < now() - interval '1 minute'")
    await sql.execute("DELETE FROM rate_queue WHERE due_at < now() - interval '1 hour'")
    await sql.execute("DELETE FROM run_pauses WHERE ends_at < now() - interval '1 hour'")
