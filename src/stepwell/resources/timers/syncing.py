"""Keeps Temporal's Schedules in line with the definitions."""

from itertools import takewhile
from uuid import UUID

from stepwell.adapters.schedules import Rule, Schedules
from stepwell.core.triggers.calendars import Calendar, calendars
from stepwell.core.triggers.timing import CronTiming
from stepwell.db.database import transaction_time
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.timers import store
from stepwell.resources.timers.firing import fire_on_time
from stepwell.resources.timers.store import TimerRow
from stepwell.resources.timers.wanted import timing_of


async def wanted_rule(
    backend: Backend, definition_id: UUID
) -> tuple[TimerRow, object, Rule | None]:
    """Return a definition's timer, its timing, and the rule that Temporal should have for it."""
    async with backend.db.connection() as sql:
        timer = await store.find(sql, definition_id)
        stored = await definitions.get(sql, definition_id)
        timing = await timing_of(sql, stored)
    assert timer, "a timer's row is never removed"
    if isinstance(timing, CronTiming):
        times: list[Calendar] | int = calendars(timing.times, timer.now.year)
    elif timing:
        times = timing.every
    else:
        return timer, None, None
    return timer, timing, Rule(str(stored.resource), times, timer.is_paused)


async def sync(backend: Backend, definition_id: UUID) -> None:
    """Make the Temporal Schedule match the definition, and fire the times that it has missed."""
    timer, timing, rule = await wanted_rule(backend, definition_id)
    await Schedules(backend.temporal).put(definition_id, rule)
    if isinstance(timing, CronTiming) and not timer.is_paused:
        # Temporal fires nothing for the time in which it had no such schedule, or a wrong one.
        async with backend.db.connection() as sql:
            last = await store.last_scheduled(sql, definition_id)
            now = await transaction_time(sql)
        since = max(timer.active_since, last or timer.active_since)
        for moment in takewhile(lambda each: each <= now, timing.times.times_after(since)):
            await fire_on_time(backend, definition_id, moment)
