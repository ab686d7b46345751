"""Outbound webhooks and their attempts."""

from uuid import UUID

import asyncpg

from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db import deleting
from stepwell.db.database import Sql
from stepwell.db.notifications import CHANNEL

_HELD = "id = $1 AND token = $2 AND status = 'PROCESSING'"


async def claim(sql: Sql, id_: UUID, token: UUID, seconds: float) -> bool:
    """An attempt whose worker was lost is made again, with the same message id."""
    claimed = await sql.fetch(
        """
        UPDATE deliveries SET status = 'PROCESSING', started_at = coalesce(started_at, now()),
            token = $2, lease_until = now() + make_interval(secs => $3)
        WHERE id = $1 AND CASE status
            WHEN 'PENDING' THEN next_attempt_at <= now()
            WHEN 'PROCESSING' THEN lease_until <= now()
        END
        RETURNING 1
        """,
        id_,
        token,
        seconds,
    )
    return bool(claimed)


async def extend_claim(sql: Sql, id_: UUID, token: UUID, seconds: float) -> bool:
    query = f"""
        UPDATE deliveries SET lease_until = now() + make_interval(secs => $3)
        WHERE {_HELD} RETURNING 1
    """
    return bool(await sql.fetch(query, id_, token, seconds))


async def record_attempt(sql: Sql, id_: UUID, token: UUID, attempt: Json, delay: float) -> bool:
    """Whether the token still held the delivery, which then waits for its next attempt."""
    recorded = await sql.fetch(
        f"""
        WITH held AS (
            UPDATE deliveries SET status = 'PENDING', is_dispatched = true,
                attempt_count = attempt_count + 1,
                next_attempt_at = now() + make_interval(secs => $4)
            WHERE {_HELD} RETURNING id, attempt_count
        )
        INSERT INTO delivery_attempts SELECT id, attempt_count, $3 FROM held RETURNING 1
        """,
        id_,
        token,
        attempt,
        delay,
    )
    return bool(recorded)


async def end_if_open(sql: Sql, id_: UUID, status: Status, error: Json) -> asyncpg.Record | None:
    """The encrypted request stays only if it was to be kept."""
    return await sql.fetchrow(
        f"""
        UPDATE deliveries SET status = $2, error = $3, finished_at = clock_timestamp(),
            sealed = CASE WHEN keep_request THEN sealed END,
            key_id = CASE WHEN keep_request THEN key_id END
        WHERE id = $1 AND finished_at IS NULL
        RETURNING id, host AS subject, url, depth, trace, created_at, started_at,
            pg_notify('{CHANNEL}', id::text)
        """,
        id_,
        status,
        error,
    )


async def set_deleted(sql: Sql, id_: UUID, is_deleted: bool) -> bool:
    return await deleting.set_deleted(sql, "deliveries", id_, is_deleted)


async def attempts(sql: Sql, id_: UUID, most: int) -> list[asyncpg.Record]:
    """The latest, oldest first."""
    query = "SELECT * FROM delivery_attempts WHERE delivery_id = $1 ORDER BY number DESC LIMIT $2"
    return (await sql.fetch(query, id_, most))[::-1]


async def is_another_failing(sql: Sql, host: str, url: str, tries: int) -> bool:
    """Whether a delivery to another address of the host is still failing after so many tries."""
    query = """
        SELECT EXISTS (
            SELECT FROM deliveries
            WHERE finished_at IS NULL AND host = $1 AND url <> $2 AND attempt_count >= $3
        )
    """
    return bool(await sql.fetchval(query, host, url, tries))
