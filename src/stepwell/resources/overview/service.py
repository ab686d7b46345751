"""Sums up what is failing, waiting and due next, among all that the caller may read."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from uuid import UUID

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.errors import Forbidden
from stepwell.core.triggers.cron import cron_in
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.executions import reading
from stepwell.resources.executions.store import (
    DELIVERIES,
    JOBS,
    OF_DEFINITIONS,
    RUNS,
    AnyExecutions,
)
from stepwell.resources.incidents.service import may_read
from stepwell.resources.incidents.store import all_open
from stepwell.resources.incidents.views import view_of
from stepwell.resources.overview import store
from stepwell.resources.overview.store import LONGEST_LIST, CronTimerRow, Scope
from stepwell.resources.overview.views import (
    Activity,
    BucketView,
    Due,
    Failing,
    Overview,
    Point,
    Waiting,
)

_INTERVALS = 24
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


async def get(backend: Backend, caller: Principal, hours: int) -> Overview:
    now, step = datetime.now(UTC), timedelta(hours=hours) / _INTERVALS
    last = now - (now - _EPOCH) % step
    starts = [last - step * back for back in range(_INTERVALS, -1, -1)]
    activity, failing, waiting = {}, [], []
    due: list[Due] = []
    async with backend.db.connection() as sql:
        scopes = await _scopes(sql, caller)
        for kind, scope in scopes.items():
            series = list(map(Point.of, await store.series(sql, kind, scope, starts, step)))
            activity[kind] = Activity.of(await store.open_counts(sql, kind, scope), series=series)
            failing += await store.failing(sql, kind, scope, starts[0])
        if RUNS in scopes:
            waiting += await store.waiting_runs(sql, scopes[RUNS])
        if JOBS in scopes:
            waiting += await store.waiting_jobs(sql, scopes[JOBS])
            due += map(Due.of, await store.scheduled_jobs(sql, scopes[JOBS]))
        readable: dict[AnyExecutions, list[UUID] | None] = {
            kind: scopes[kind][OF_DEFINITIONS] if kind in scopes else [] for kind in (RUNS, JOBS)
        }
        buckets = await store.buckets(sql, readable)
        timers = await store.cron_timers(sql)
        incidents = [each for each in await all_open(sql) if may_read(caller, each)]
    due += await asyncio.to_thread(_firings, caller, timers, now)
    failing.sort(key=lambda row: row.last_at, reverse=True)
    waiting.sort(key=lambda row: row.since)
    return Overview(
        since=starts[0],
        step_seconds=int(step.total_seconds()),
        runs=activity.get(RUNS),
        jobs=activity.get(JOBS),
        deliveries=activity.get(DELIVERIES),
        open_incidents=len(incidents),
        incidents=list(map(view_of, incidents[:LONGEST_LIST])),
        failing=list(map(Failing.of, failing[:LONGEST_LIST])),
        waiting=[Waiting.of(row, waits_for=row.waits_for) for row in waiting[:LONGEST_LIST]],
        due=sorted(due, key=lambda each: each.at)[:LONGEST_LIST],
        buckets=list(map(BucketView.of, buckets)),
    )


async def _scopes(sql: Sql, caller: Principal) -> dict[AnyExecutions, Scope]:
    scopes: dict[AnyExecutions, Scope] = {}
    for kind in (RUNS, JOBS, DELIVERIES):
        with suppress(Forbidden):
            scopes[kind] = await reading.scope_of(sql, kind, caller)
    return scopes


def _firings(caller: Principal, timers: Sequence[CronTimerRow], now: datetime) -> list[Due]:
    @cache
    def next_time(rule: str) -> datetime:
        return next(cron_in(*rule.rsplit(" ", 1)).times_after(now))

    return [
        Due.of(row, at=next_time(row.rule))
        for row in timers
        if caller.may(Action.READ, Resource(Kind(row.type), row.name, row.owner_id))
    ]
