"""Stores outbound webhooks and their attempts."""

from dataclasses import dataclass
from uuid import UUID

from stepwell.core.errors import ErrorInfo
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db import deleting
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.executions.rows import (
    DeliveryRow,
)
from stepwell.resources.executions.store import DELIVERIES, Claim, Conditions

_HELD = "id = $1 AND token = $2 AND status = 'PROCESSING'"
_ENDED = """
    finished_at = clock_timestamp(), sealed = CASE WHEN keep_request THEN sealed END,
    key_id = CASE WHEN keep_request THEN key_id END
"""
"""What ending a delivery sets. The encrypted request stays only if it was to be kept."""


def matching(host: str | None, status: Status | None, *, deleted: bool) -> Conditions:
    """Return the conditions for a list of deliveries. A filter that is None lets each pass."""
    return {
        "e.host = $": host,
        **DELIVERIES.with_status(status),
        "(e.deleted_at IS NOT NULL) = $": deleted,
    }


async def claim(sql: Sql, id_: UUID, token: UUID, seconds: float) -> Claim | None:
    """Claim the delivery for an attempt that is due, or return None if that does not work.

    An attempt whose worker was lost is made again, with the same message id.
    """
    claimed = await sql.fetchrow(
        f"""
        UPDATE deliveries SET status = 'PROCESSING', started_at = coalesce(started_at, now()),
            token = $2, lease_until = now() + make_interval(secs => $3)
        WHERE id = $1 AND CASE status
            WHEN 'PENDING' THEN next_attempt_at <= now()
            WHEN 'PROCESSING' THEN lease_until <= now()
        END
        RETURNING attempt_count = 0 AND {DELIVERIES.has_queue("deliveries.share_key")}
        """,
        id_,
        token,
        seconds,
    )
    return Claim(claimed[0]) if claimed else None


async def extend_claim(sql: Sql, id_: UUID, token: UUID, seconds: float) -> bool:
    query = f"""
        UPDATE deliveries SET lease_until = now() + make_interval(secs => $3)
        WHERE {_HELD} RETURNING 1
    """
    return bool(await sql.fetch(query, id_, token, seconds))


async def record_attempt(sql: Sql, id_: UUID, token: UUID, attempt: Json, delay: float) -> bool:
    """Store an attempt and schedule the next. Returns whether the token still held the row."""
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


async def end_with_attempt(
    sql: Sql, id_: UUID, token: UUID, attempt: Json, status: Status, error: ErrorInfo | None
) -> DeliveryRow | None:
    """Store the last attempt and end the delivery, or return None if the token has lost it."""
    return await DeliveryRow.first(
        sql,
        f"""
        WITH ended AS (
            UPDATE deliveries SET status = $4, error = $5, {_ENDED},
                is_dispatched = true, attempt_count = attempt_count + 1
            WHERE {_HELD} RETURNING *
        ), recorded AS (INSERT INTO delivery_attempts SELECT id, attempt_count, $3 FROM ended)
        {DELIVERIES.select_from("ended")}
        """,
        id_,
        token,
        attempt,
        status,
        error and error.as_json(),
    )


async def end_if_open(
    sql: Sql, id_: UUID, status: Status, error: ErrorInfo | None
) -> DeliveryRow | None:
    """End the delivery and return it, or return None if it has ended already."""
    return await DeliveryRow.first(
        sql,
        f"""
        WITH ended AS (
            UPDATE deliveries SET status = $2, error = $3, {_ENDED}
            WHERE id = $1 AND finished_at IS NULL RETURNING *
        )
        {DELIVERIES.select_from("ended")}
        """,
        id_,
        status,
        error and error.as_json(),
    )


async def set_deleted(sql: Sql, id_: UUID, is_deleted: bool) -> bool:
    return await deleting.set_deleted(sql, "deliveries", id_, is_deleted)


@dataclass(frozen=True)
class AttemptRow(Row):
    QUERY = "SELECT number, attempt FROM delivery_attempts"

    number: int
    attempt: dict[str, Json]


async def attempts(sql: Sql, id_: UUID, most: int) -> list[AttemptRow]:
    """Return the latest attempts, oldest first."""
    query = f"{AttemptRow.QUERY} WHERE delivery_id = $1 ORDER BY number DESC LIMIT $2"
    return (await AttemptRow.all(sql, query, id_, most))[::-1]


async def is_another_failing(sql: Sql, host: str, url: str, tries: int) -> bool:
    """Tell whether a delivery to another address of the host still fails after so many tries."""
    query = """
        SELECT EXISTS (
            SELECT FROM deliveries
            WHERE finished_at IS NULL AND host = $1 AND url <> $2 AND attempt_count >= $3
        )
    """
    return bool(await sql.fetchval(query, host, url, tries))
