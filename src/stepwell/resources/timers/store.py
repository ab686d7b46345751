"""Stores timers, which are what a definition needs from a Temporal Schedule, and their firings."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

Origin = Literal["schedule", "manual", "backfill"]

_FIRING = "id, seq, nominal_time, origin, outcome, created_at"


@dataclass(frozen=True)
class TimerRow(Row):
    """The timer of a schedule, or of an automation that has a schedule or polls."""

    QUERY = "SELECT definition_id, seq, rule, is_paused, active_since, now() FROM timers"

    definition_id: UUID
    seq: int
    rule: str | None
    """A cron expression and its time zone, "poll", or None if nothing is to fire."""
    is_paused: bool
    active_since: datetime
    now: datetime
    """The time of the transaction that read this row."""


@dataclass(frozen=True)
class FiringRow(Row):
    """One time of a schedule, and what came of it."""

    QUERY = f"SELECT {_FIRING} FROM firings"

    id: UUID
    seq: int
    nominal_time: datetime
    origin: Origin
    outcome: dict[str, Json]
    created_at: datetime

    @property
    def status(self) -> str:
        return str(self.outcome["status"])


async def find(sql: Sql, definition_id: UUID, *, lock: bool = False) -> TimerRow | None:
    locking = "FOR UPDATE" if lock else ""
    return await TimerRow.first(
        sql, f"{TimerRow.QUERY} WHERE definition_id = $1 {locking}", definition_id
    )


async def put(sql: Sql, definition_id: UUID, rule: str | None, is_paused: bool | None) -> None:
    """Store a timer's rule and, unless it is None, whether the timer is paused.

    A timer answers for the times since its rule last changed, or it was last resumed.
    """
    await sql.execute(
        """
        INSERT INTO timers AS t (definition_id, rule, is_paused)
        VALUES ($1, $2, coalesce($3, false))
        ON CONFLICT (definition_id) DO UPDATE SET rule = $2, is_paused = coalesce($3, t.is_paused),
            active_since = CASE WHEN t.is_paused OR t.rule IS DISTINCT FROM $2
                THEN now() ELSE t.active_since END
        """,
        definition_id,
        rule,
        is_paused,
    )


async def after(sql: Sql, seq: int, limit: int) -> list[TimerRow]:
    return await TimerRow.all(
        sql,
        f"{TimerRow.QUERY} WHERE seq > $1 AND rule IS NOT NULL ORDER BY seq LIMIT $2",
        seq,
        limit,
    )


async def last_scheduled(sql: Sql, definition_id: UUID) -> datetime | None:
    moment: datetime | None = await sql.fetchval(
        """
        SELECT max(nominal_time) FROM firings
        WHERE definition_id = $1 AND origin = 'schedule' AND nominal_time <= now()
        """,
        definition_id,
    )
    return moment


async def firing_at(sql: Sql, definition_id: UUID, nominal_time: datetime) -> FiringRow | None:
    return await FiringRow.first(
        sql,
        f"""
        {FiringRow.QUERY} WHERE definition_id = $1 AND nominal_time = $2 AND origin <> 'manual'
        """,
        definition_id,
        nominal_time,
    )


async def firing_for(sql: Sql, start_key: bytes | None) -> FiringRow | None:
    return await FiringRow.first(sql, f"{FiringRow.QUERY} WHERE start_key = $1", start_key)


async def firings(sql: Sql, definition_id: UUID, window: Window) -> Page[FiringRow]:
    return await page_of(sql, FiringRow, {"definition_id = $": definition_id}, window)


async def record(
    sql: Sql,
    id_: UUID,
    definition_id: UUID,
    nominal_time: datetime,
    origin: Origin,
    outcome: Json,
    start_key: bytes | None,
) -> FiringRow:
    """Store a firing. A backfill writes over one that started nothing."""
    return await FiringRow.one(
        sql,
        f"""
        INSERT INTO firings (id, definition_id, nominal_time, origin, outcome, start_key)
        VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (id) DO UPDATE SET origin = $4, outcome = $5, created_at = now()
        RETURNING {_FIRING}
        """,
        id_,
        definition_id,
        nominal_time,
        origin,
        outcome,
        start_key,
    )


async def has_reported_misses(sql: Sql, definition_id: UUID) -> bool:
    """Tell whether a time that its open incident reports has still not been backfilled."""
    query = """
        SELECT EXISTS (
            SELECT FROM definitions d JOIN incidents i USING (kind, name)
            JOIN firings f ON f.definition_id = d.id AND f.created_at >= i.opened_at
            WHERE d.id = $1 AND i.cause = 'missed' AND i.resolved_at IS NULL
                AND f.origin <> 'manual' AND f.outcome->>'status' IN ('MISSED', 'ERROR')
        )
    """
    return bool(await sql.fetchval(query, definition_id))


async def is_busy(sql: Sql, definition_id: UUID) -> bool:
    """Tell whether the work that it last started, or a retry of that, is still open."""
    is_open: bool = await sql.fetchval(
        """
        WITH last AS (
            SELECT (outcome->'started'->>'id')::uuid AS id FROM firings
            WHERE definition_id = $1 AND outcome->>'status' = 'STARTED' ORDER BY seq DESC LIMIT 1
        )
        SELECT EXISTS (SELECT FROM jobs, last WHERE root_id = last.id AND finished_at IS NULL)
            OR EXISTS (SELECT FROM runs JOIN last USING (id) WHERE finished_at IS NULL)
            OR EXISTS (SELECT FROM deliveries JOIN last USING (id) WHERE finished_at IS NULL)
        """,
        definition_id,
    )
    return is_open
