"""Counting executions. Each query reads only those that are open, or ended within the period."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.db.database import Sql
from stepwell.db.filtering import conditions, fetch_planned
from stepwell.resources.executions.store import (
    DELIVERIES,
    JOBS,
    RUN_IS_WAITING,
    RUNS,
    AnyExecutions,
)

Scope = Mapping[str, Any]
"""Conditions on `e`, as `fetch_page` takes them."""

LONGEST_LIST = 20
_TIMED = 1000
_IS_OPEN = "e.finished_at IS NULL"
_HAS_FAILED = "e.status IN ('ERROR', 'EXPIRED')"
_IS_QUEUED = f"{_IS_OPEN} AND e.bucket IS NOT NULL AND e.granted_at IS NULL"
_DUE_AT = {RUNS: "e.created_at", JOBS: "e.scheduled_for", DELIVERIES: "e.next_attempt_at"}


async def _fetch(sql: Sql, query: str, scope: Scope, *arguments: object) -> list[asyncpg.Record]:
    """`{scope}` in the query stands for its conditions."""
    text, values = conditions(scope, first=len(arguments) + 1)
    return await fetch_planned(sql, query.replace("{scope}", text), *arguments, *values)


async def open_counts(sql: Sql, kind: AnyExecutions, scope: Scope) -> asyncpg.Record:
    query = f"""
        WITH states AS MATERIALIZED (
            SELECT CASE
                WHEN e.status = 'PENDING' AND {_DUE_AT[kind]} > now() THEN 'scheduled'
                WHEN e.status = 'PENDING' OR {RUN_IS_WAITING if kind is RUNS else "false"}
                    THEN 'waiting'
            END AS state FROM {kind.table} e WHERE {_IS_OPEN} AND {{scope}}
        )
        SELECT count(*) FILTER (WHERE state IS NULL) AS processing,
            count(*) FILTER (WHERE state = 'waiting') AS waiting,
            count(*) FILTER (WHERE state = 'scheduled') AS scheduled
        FROM states
    """
    return (await _fetch(sql, query, scope))[0]


async def series(
    sql: Sql, kind: AnyExecutions, scope: Scope, starts: Sequence[datetime], step: timedelta
) -> list[asyncpg.Record]:
    ended = f"""
        FROM {kind.table} e WHERE e.finished_at >= at AND e.finished_at < at + $2 AND {{scope}}
    """
    query = f"""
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
                {ended} AND e.status = 'FINISHED' ORDER BY e.finished_at DESC LIMIT {_TIMED}
            ) latest
        ) durations ORDER BY at
    """
    return await _fetch(sql, query, scope, starts, step)


async def failing(
    sql: Sql, kind: AnyExecutions, scope: Scope, since: datetime
) -> list[asyncpg.Record]:
    subject = "e.host" if kind is DELIVERIES else "e.definition_id"
    failed = f"{_HAS_FAILED} AND {'true' if kind is RUNS else 'e.deleted_at IS NULL'} AND {{scope}}"
    query = f"""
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
    return await _fetch(sql, query, scope, since)


async def waiting_runs(sql: Sql, scope: Scope) -> list[asyncpg.Record]:
    query = f"""
        SELECT 'run' AS type, e.id, d.name, e.created_at AS since, coalesce((
            SELECT min(kind) FROM run_waits WHERE run_id = e.id AND ended_at IS NULL
        ), CASE e.status WHEN 'PENDING' THEN 'concurrency' ELSE 'time' END) AS reason
        FROM (
            SELECT * FROM (
                SELECT id, definition_id, created_at, status, bucket, granted_at, finished_at
                FROM runs e WHERE {_IS_OPEN} AND {{scope}} ORDER BY e.created_at OFFSET 0
            ) e WHERE ({_IS_QUEUED}) OR {RUN_IS_WAITING} LIMIT {LONGEST_LIST}
        ) e JOIN definitions d ON d.id = e.definition_id
    """
    return await _fetch(sql, query, scope)


async def waiting_jobs(sql: Sql, scope: Scope) -> list[asyncpg.Record]:
    query = f"""
        SELECT 'job' AS type, e.id, d.name, e.scheduled_for AS since, 'concurrency' AS reason
        FROM jobs e JOIN definitions d ON d.id = e.definition_id
        WHERE {_IS_QUEUED} AND e.scheduled_for <= now() AND {{scope}}
        ORDER BY e.scheduled_for LIMIT {LONGEST_LIST}
    """
    return await _fetch(sql, query, scope)


async def scheduled_jobs(sql: Sql, scope: Scope) -> list[asyncpg.Record]:
    query = f"""
        SELECT 'job' AS type, e.id, d.name, e.scheduled_for AS at
        FROM jobs e JOIN definitions d ON d.id = e.definition_id
        WHERE {_IS_OPEN} AND e.status = 'PENDING' AND e.scheduled_for > now() AND {{scope}}
        ORDER BY e.scheduled_for LIMIT {LONGEST_LIST}
    """
    return await _fetch(sql, query, scope)


async def cron_timers(sql: Sql) -> list[asyncpg.Record]:
    """Those that are not paused. A `rule` is the expression, a space and the time zone."""
    return await sql.fetch(
        """
        SELECT d.kind AS type, d.id, d.name, d.owner_id, t.rule
        FROM timers t JOIN definitions d ON d.id = t.definition_id
        WHERE t.rule <> 'poll' AND NOT t.is_paused
        """
    )


async def buckets(
    sql: Sql, readable: Mapping[AnyExecutions, list[UUID] | None]
) -> list[asyncpg.Record]:
    """As far as these templates and automations fill them, where None stands for all."""
    members = " UNION ALL ".join(
        f"""
        SELECT bucket, bucket_key::text COLLATE "C" AS key, bucket_limit, granted_at
        FROM {kind.table} e WHERE {_IS_OPEN} AND bucket IS NOT NULL AND {_DUE_AT[kind]} <= now()
            AND (${number}::uuid[] IS NULL OR definition_id = ANY(${number}))
        """
        for number, kind in enumerate(readable, start=1)
    )
    query = f"""
        SELECT min(key)::json AS key, max(bucket_limit) AS "limit",
            count(granted_at) AS holding, count(*) - count(granted_at) AS waiting
        FROM ({members}) members GROUP BY bucket
        ORDER BY count(*)::float / max(bucket_limit) DESC, bucket LIMIT {LONGEST_LIST}
    """
    return await fetch_planned(sql, query, *readable.values())
