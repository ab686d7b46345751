"""Counts executions. Each query reads only those that are open, or ended within the period."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar
from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.filtering import conditions, fetch_planned
from stepwell.db.rows import Row
from stepwell.resources.executions.store import (
    DELIVERIES,
    JOBS,
    RUN_IS_WAITING,
    RUNS,
    AnyExecutions,
)

Scope = Mapping[str, Any]
"""Conditions on `e`, as `db.filtering.conditions` takes them."""

LONGEST_LIST = 20
_MOST_TIMED = 1000
_IS_OPEN = "e.finished_at IS NULL"
_HAS_FAILED = "e.status IN ('ERROR', 'EXPIRED')"
_IS_QUEUED = f"{_IS_OPEN} AND e.bucket IS NOT NULL AND e.granted_at IS NULL"
_IS_OVER_SHARE = "(e.is_queued OR e.is_in_lane)"
_DUE_AT = {RUNS: "e.created_at", JOBS: "e.scheduled_for", DELIVERIES: "e.next_attempt_at"}


R = TypeVar("R", bound=Row)


def _unscoped(query: str) -> str:
    return query.replace("{scope}", "true")


async def _scoped(
    sql: Sql, row_type: type[R], query: str, scope: Scope, *arguments: object
) -> list[R]:
    """Run a query in which `{scope}` stands for the scope's conditions."""
    text, values = conditions(scope, first=len(arguments) + 1)
    records = await fetch_planned(sql, query.replace("{scope}", text), *arguments, *values)
    return list(map(row_type.of, records))


def _open_counts_query(kind: AnyExecutions) -> str:
    is_held = f"{_IS_OVER_SHARE} OR {RUN_IS_WAITING}" if kind is RUNS else "false"
    return f"""
        WITH states AS MATERIALIZED (
            SELECT CASE
                WHEN e.status = 'PENDING' AND {_DUE_AT[kind]} > now() THEN 'scheduled'
                WHEN e.status = 'PENDING' OR {is_held} THEN 'waiting'
            END AS state FROM {kind.table} e WHERE {_IS_OPEN} AND {{scope}}
        )
        SELECT count(*) FILTER (WHERE state IS NULL) AS processing,
            count(*) FILTER (WHERE state = 'waiting') AS waiting,
            count(*) FILTER (WHERE state = 'scheduled') AS scheduled
        FROM states
    """


@dataclass(frozen=True)
class OpenCounts(Row):
    """The numbers of open executions of one kind, by what they are doing."""

    QUERY = _unscoped(_open_counts_query(RUNS))

    processing: int
    waiting: int
    scheduled: int


async def open_counts(sql: Sql, kind: AnyExecutions, scope: Scope) -> OpenCounts:
    return (await _scoped(sql, OpenCounts, _open_counts_query(kind), scope))[0]


def _series_query(kind: AnyExecutions) -> str:
    ended = f"""
        FROM {kind.table} e WHERE e.finished_at >= at AND e.finished_at < at + $2 AND {{scope}}
    """
    return f"""
        SELECT at, counts.*, durations.* FROM unnest($1::timestamptz[]) AS at, LATERAL (
            SELECT count(*) FILTER (WHERE e.status = 'FINISHED') AS finished,
                count(*) FILTER (WHERE {_HAS_FAILED}) AS failed,
                count(*) FILTER (WHERE e.status = 'CANCELLED') AS cancelled
            {ended}
        ) counts, LATERAL (
            SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY seconds) AS median_seconds,
                percentile_disc(0.95) WITHIN GROUP (ORDER BY seconds) AS p95_seconds
            FROM (
                SELECT date_part('epoch', e.finished_at - e.started_at) AS seconds
                {ended} AND e.status = 'FINISHED' ORDER BY e.finished_at DESC LIMIT {_MOST_TIMED}
            ) latest
        ) durations ORDER BY at
    """


@dataclass(frozen=True)
class IntervalRow(Row):
    """The executions that ended in one interval."""

    QUERY = _unscoped(_series_query(RUNS))

    at: datetime
    finished: int
    failed: int
    cancelled: int
    median_seconds: float | None
    p95_seconds: float | None


async def series(
    sql: Sql, kind: AnyExecutions, scope: Scope, starts: Sequence[datetime], step: timedelta
) -> list[IntervalRow]:
    return await _scoped(sql, IntervalRow, _series_query(kind), scope, starts, step)


def _failing_query(kind: AnyExecutions) -> str:
    subject = "e.host" if kind is DELIVERIES else "e.definition_id"
    failed = f"{_HAS_FAILED} AND {'true' if kind is RUNS else 'e.deleted_at IS NULL'} AND {{scope}}"
    return f"""
        SELECT '{kind.noun}' AS type, failures, last_at, last.* FROM (
            SELECT {subject} AS subject, count(*) AS failures, max(e.finished_at) AS last_at
            FROM {kind.table} e WHERE e.finished_at >= $1 AND {failed}
            GROUP BY 1 ORDER BY last_at DESC LIMIT {LONGEST_LIST}
        ) subjects, LATERAL (
            SELECT e.id AS last_id, {kind.subject} AS name, e.error
            FROM {kind.table} e LEFT JOIN definitions d ON d.id = e.definition_id
            WHERE e.finished_at = last_at AND {subject} = subjects.subject AND {failed} LIMIT 1
        ) last
    """


@dataclass(frozen=True)
class FailingRow(Row):
    """An automation, job template or host that has failed, with its latest failure."""

    QUERY = _unscoped(_failing_query(RUNS))

    type: str
    name: str
    failures: int
    last_id: UUID
    last_at: datetime
    error: Json


async def failing(sql: Sql, kind: AnyExecutions, scope: Scope, since: datetime) -> list[FailingRow]:
    return await _scoped(sql, FailingRow, _failing_query(kind), scope, since)


_WAITING_RUNS = f"""
    SELECT 'run' AS type, e.id, d.name, e.created_at AS since, held.detail, CASE
        WHEN {_IS_QUEUED} THEN 'concurrency'
        WHEN {_IS_OVER_SHARE} THEN 'share'
        WHEN held.detail IS NOT NULL THEN 'held'
        ELSE coalesce(
            (SELECT min(kind) FROM run_waits WHERE run_id = e.id AND ended_at IS NULL), 'time'
        )
    END AS reason
    FROM (
        SELECT * FROM (
            SELECT id, definition_id, created_at, status, bucket, granted_at, finished_at,
                is_queued, is_in_lane
            FROM runs e WHERE {_IS_OPEN} AND {{scope}} ORDER BY e.created_at OFFSET 0
        ) e WHERE ({_IS_QUEUED}) OR {_IS_OVER_SHARE} OR {RUN_IS_WAITING} LIMIT {LONGEST_LIST}
    ) e JOIN definitions d ON d.id = e.definition_id LEFT JOIN LATERAL (
        SELECT detail FROM run_steps
        WHERE run_id = e.id AND path = '' AND status = 'WAITING'
            AND strpos(detail::text, '"waitsFor"') > 0
        ORDER BY started_at LIMIT 1
    ) held ON true
"""
_WAITING_JOBS = f"""
    SELECT 'job' AS type, e.id, d.name, e.scheduled_for AS since, NULL::json AS detail,
        CASE WHEN {_IS_QUEUED} THEN 'concurrency' ELSE 'share' END AS reason
    FROM jobs e JOIN definitions d ON d.id = e.definition_id
    WHERE {_IS_OPEN} AND (({_IS_QUEUED}) OR {_IS_OVER_SHARE})
        AND e.scheduled_for <= now() AND {{scope}}
    ORDER BY e.scheduled_for LIMIT {LONGEST_LIST}
"""


@dataclass(frozen=True)
class WaitingRow(Row):
    """A run or job that waits, and what for."""

    QUERY = _unscoped(_WAITING_RUNS)

    type: str
    id: UUID
    name: str
    since: datetime
    reason: str
    detail: Json
    """The detail of a step that is held back, if the run has one."""

    @property
    def waits_for(self) -> Json:
        return self.detail.get("waitsFor") if self.reason == "held" else None


async def waiting_runs(sql: Sql, scope: Scope) -> list[WaitingRow]:
    return await _scoped(sql, WaitingRow, _WAITING_RUNS, scope)


async def waiting_jobs(sql: Sql, scope: Scope) -> list[WaitingRow]:
    return await _scoped(sql, WaitingRow, _WAITING_JOBS, scope)


_SCHEDULED_JOBS = f"""
    SELECT 'job' AS type, e.id, d.name, e.scheduled_for AS at
    FROM jobs e JOIN definitions d ON d.id = e.definition_id
    WHERE {_IS_OPEN} AND e.status = 'PENDING' AND e.scheduled_for > now() AND {{scope}}
    ORDER BY e.scheduled_for LIMIT {LONGEST_LIST}
"""


@dataclass(frozen=True)
class ScheduledJobRow(Row):
    """A job whose time has not come yet."""

    QUERY = _unscoped(_SCHEDULED_JOBS)

    type: str
    id: UUID
    name: str
    at: datetime


async def scheduled_jobs(sql: Sql, scope: Scope) -> list[ScheduledJobRow]:
    return await _scoped(sql, ScheduledJobRow, _SCHEDULED_JOBS, scope)


@dataclass(frozen=True)
class CronTimerRow(Row):
    """A schedule or an automation whose cron timer is not paused."""

    QUERY = """
        SELECT d.kind AS type, d.id, d.name, d.owner_id, t.rule
        FROM timers t JOIN definitions d ON d.id = t.definition_id
        WHERE t.rule <> 'poll' AND NOT t.is_paused
    """

    type: str
    id: UUID
    name: str
    owner_id: UUID
    rule: str
    """The cron expression, a space and the time zone."""


async def cron_timers(sql: Sql) -> list[CronTimerRow]:
    return await CronTimerRow.all(sql, CronTimerRow.QUERY)


def _buckets_query(kinds: Iterable[AnyExecutions]) -> str:
    members = " UNION ALL ".join(
        f"""
        SELECT bucket, bucket_key::text COLLATE "C" AS key, bucket_limit, granted_at
        FROM {kind.table} e WHERE {_IS_OPEN} AND bucket IS NOT NULL AND {_DUE_AT[kind]} <= now()
            AND (${number}::uuid[] IS NULL OR definition_id = ANY(${number}))
        """
        for number, kind in enumerate(kinds, start=1)
    )
    return f"""
        SELECT min(key)::json AS key, max(bucket_limit) AS "limit",
            count(granted_at) AS holding, count(*) - count(granted_at) AS waiting
        FROM ({members}) members GROUP BY bucket
        ORDER BY count(*)::float / max(bucket_limit) DESC, bucket LIMIT {LONGEST_LIST}
    """


@dataclass(frozen=True)
class BucketRow(Row):
    """A concurrency bucket, and how many hold its slots or wait for one."""

    QUERY = _buckets_query([RUNS, JOBS])

    key: Json
    limit: int
    holding: int
    waiting: int


async def buckets(sql: Sql, readable: Mapping[AnyExecutions, list[UUID] | None]) -> list[BucketRow]:
    """Count what these templates and automations put in each bucket. None stands for all."""
    records = await fetch_planned(sql, _buckets_query(readable), *readable.values())
    return list(map(BucketRow.of, records))
