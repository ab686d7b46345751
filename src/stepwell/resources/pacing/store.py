"""Stores the turns taken under rate limits, who waits for one, and the pauses of runs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from stepwell.core.fairness import WEIGHTS, Share
from stepwell.db.database import Sql
from stepwell.db.rows import Row

_IS_COMING = "key = $1 AND due_at > statement_timestamp() - interval '0.3 s'"
"""A waiter who is overdue keeps its place, but holds nobody up."""
_STRIDES = {priority: math.lcm(*WEIGHTS.values()) // weight for priority, weight in WEIGHTS.items()}


async def lock(sql: Sql, key: bytes) -> None:
    await sql.execute("SELECT pg_advisory_xact_lock($1)", int.from_bytes(key[:8], signed=True))


@dataclass(frozen=True)
class Standing(Row):
    """Where one waiter stands under one limit."""

    QUERY = f"""
        WITH latest AS (
            SELECT number, place FROM rate_turns WHERE key = $1 ORDER BY number DESC LIMIT 1
        ), own AS MATERIALIZED (
            SELECT coalesce(
                (SELECT place FROM rate_queue WHERE waiter_id = $2 AND key = $1),
                $4 + greatest(
                    (SELECT max(place) FROM rate_queue WHERE key = $1 AND share_key = $3),
                    least(
                        (SELECT place FROM latest),
                        (SELECT min(place) FROM rate_queue WHERE {_IS_COMING})
                    ),
                    0
                )
            ) AS place
        )
        SELECT statement_timestamp() AS now, own.place,
            coalesce((SELECT number + 1 FROM latest), 0) AS next_number,
            (
                SELECT count(*) FROM rate_queue
                WHERE {_IS_COMING} AND (place, waiter_id) < (own.place, $2)
            ) AS ahead
        FROM own
    """

    now: datetime
    place: int
    """A new place is one stride behind the last of its share, or else behind the queue's front."""
    ahead: int
    next_number: int


async def standing(sql: Sql, key: bytes, waiter_id: UUID, share: Share) -> Standing:
    stride = _STRIDES[share.priority]
    return await Standing.one(sql, Standing.QUERY, key, waiter_id, share.key, stride)


async def ahead_by(sql: Sql, key: bytes, waiter_id: UUID, place: int, moment: datetime) -> int:
    """Count those before the waiter who will have come for their turns by then."""
    query = f"""
        SELECT count(*) FROM rate_queue
        WHERE {_IS_COMING} AND (place, waiter_id) < ($3, $2) AND due_at <= $4
    """
    return int(await sql.fetchval(query, key, waiter_id, place, moment))


async def seen_by(sql: Sql, key: bytes, number: int) -> datetime | None:
    query = "SELECT seen_by FROM rate_turns WHERE key = $1 AND number = $2"
    moment: datetime | None = await sql.fetchval(query, key, number)
    return moment


async def take_turn(
    sql: Sql, key: bytes, standing: Standing, waiter_id: UUID, seen_by: datetime, span: timedelta
) -> None:
    await sql.execute(
        """
        WITH served AS (DELETE FROM rate_queue WHERE waiter_id = $3 AND key = $1)
        INSERT INTO rate_turns (key, number, place, seen_by, span)
        VALUES ($1, $2::bigint, $6, $4, greatest(
            $5, (SELECT span FROM rate_turns WHERE key = $1 AND number = $2::bigint - 1)
        ))
        """,
        key,
        standing.next_number,
        waiter_id,
        seen_by,
        span,
        standing.place,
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


async def queue(
    sql: Sql, places: Mapping[bytes, int], waiter_id: UUID, share: Share, due_at: datetime
) -> None:
    """Say when the waiter will ask again. It keeps any place that it has."""
    await sql.execute(
        """
        INSERT INTO rate_queue (key, place, waiter_id, share_key, due_at)
        SELECT *, $3::uuid, $4::text, $5::timestamptz FROM unnest($1::bytea[], $2::bigint[])
        ON CONFLICT (waiter_id, key) DO UPDATE SET due_at = excluded.due_at
        """,
        list(places),
        list(places.values()),
        waiter_id,
        share.key,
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
