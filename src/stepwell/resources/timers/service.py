"""Lets operators pause, trigger and backfill a schedule, or an automation that has a timer."""

from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from uuid import UUID

from stepwell.core import limits
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.cause import REQUEST_CAUSE
from stepwell.core.errors import Conflict, Invalid
from stepwell.core.incidents import IncidentCause
from stepwell.core.triggers.timing import CronTiming
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.starting import Start, Subject
from stepwell.resources.incidents import reporting
from stepwell.resources.targets import OutcomeView
from stepwell.resources.timers import firing, store, wanted
from stepwell.resources.timers.store import FiringRow, Origin


class TimerView(View):
    paused: bool
    next_time: datetime | None


class Times(View):
    times: list[datetime]


class FiringView(OutcomeView):
    id: UUID
    nominal_time: datetime
    origin: Origin
    created_at: datetime


def _view(row: FiringRow) -> FiringView:
    return FiringView.of(row, **row.outcome)


async def state_of(sql: Sql, stored: Stored) -> TimerView | None:
    timing = await wanted.timing_of(sql, stored)
    timer = await store.find(sql, stored.id)
    if not timing or not timer:
        return None
    if isinstance(timing, CronTiming) and not timer.is_paused:
        return TimerView(paused=False, next_time=next(timing.times.times_after(timer.now)))
    return TimerView(paused=timer.is_paused, next_time=None)


async def _cron(
    sql: Sql, caller: Principal, action: Action, kind: Kind, name: str
) -> tuple[Stored, CronTiming]:
    stored = await rights.authorized(sql, caller, action, kind, name)
    if not isinstance(timing := await wanted.timing_of(sql, stored), CronTiming):
        raise Conflict(f'The automation "{name}" has no schedule trigger.')
    return stored, timing


async def next_times(
    backend: Backend, caller: Principal, kind: Kind, name: str, after: datetime | None, count: int
) -> Times:
    async with backend.db.connection() as sql:
        _, timing = await _cron(sql, caller, Action.READ, kind, name)
    return Times(times=list(islice(timing.times.times_after(after or datetime.now(UTC)), count)))


async def set_paused(
    backend: Backend, caller: Principal, kind: Kind, name: str, *, is_paused: bool
) -> TimerView:
    async with changing(backend) as change:
        stored = await rights.authorized(change.sql, caller, Action.RUN, kind, name)
        await wanted.refresh(change, stored, is_paused=is_paused)
        if not (state := await state_of(change.sql, stored)):
            raise Conflict(f'The automation "{name}" has no schedule trigger, and does not poll.')
        action = "schedule.paused" if is_paused else "schedule.resumed"
        await audit.record(change.sql, caller.name, action, stored.resource)
    return state


async def trigger(backend: Backend, kind: Kind, name: str, start: Start) -> FiringView:
    """Fire at once, whether or not the schedule is paused or busy."""
    assert start.caller
    async with changing(backend) as change:
        stored, _ = await _cron(change.sql, start.caller, Action.RUN, kind, name)
        await store.find(change.sql, stored.id, lock=True)
        key, _ = start.hashes(Subject(stored.id, stored.resource))
        if not (row := await store.firing_for(change.sql, key)):
            row = await firing.fire(
                change, stored, datetime.now(UTC), "manual", asked=start.cause, start_key=key
            )
            await audit.record(change.sql, start.caller.name, "schedule.triggered", stored.resource)
    return _view(row)


async def backfill(
    backend: Backend, caller: Principal, kind: Kind, name: str, start: datetime, end: datetime
) -> Page[FiringView]:
    """Fire each time from `start` to `end`, both included, that has not started anything yet."""
    async with backend.db.transaction() as sql:
        stored, timing = await _cron(sql, caller, Action.RUN, kind, name)
        if not start <= end <= datetime.now(UTC):
            raise Invalid('"start" must not be after "end", nor "end" in the future.')
        from_start = timing.times.times_after(start - timedelta(microseconds=1))
        in_range = takewhile(lambda each: each <= end, from_start)
        if len(times := list(islice(in_range, limits.BACKFILL + 1))) > limits.BACKFILL:
            raise Invalid(
                f"That is more than the limit of {limits.BACKFILL} times. Split the range."
            )
        await audit.record(
            sql, caller.name, "schedule.backfilled", stored.resource, times=len(times)
        )
    firings = []
    for moment in times:
        async with changing(backend) as change:
            await store.find(change.sql, stored.id, lock=True)
            row = await store.firing_at(change.sql, stored.id, moment)
            if row is None or row.status != "STARTED":
                id_, asked = row.id if row else None, REQUEST_CAUSE.get()
                row = await firing.fire(change, stored, moment, "backfill", id_=id_, asked=asked)
        firings.append(_view(row))
    async with changing(backend) as change:
        await store.find(change.sql, stored.id, lock=True)
        if not await store.has_reported_misses(change.sql, stored.id):
            await reporting.resolve(change, stored.id, IncidentCause.MISSED)
    return Page(items=firings)


async def list_firings(
    backend: Backend, caller: Principal, kind: Kind, name: str, window: Window
) -> Page[FiringView]:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, kind, name, even_deleted=True)
        return (await store.firings(sql, stored.id, window)).map(_view)
