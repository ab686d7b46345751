"""Handles each time of a schedule once, and applies the rules for overlap and lateness."""

from datetime import datetime, timedelta
from uuid import UUID, uuid4

from stepwell.core.cause import Cause
from stepwell.core.incidents import IncidentCause
from stepwell.core.triggers.timing import CronTiming
from stepwell.core.view import timestamp
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.incidents import reporting
from stepwell.resources.targets import Outcome, start_target
from stepwell.resources.timers import store
from stepwell.resources.timers.store import FiringRow, Origin, TimerRow
from stepwell.resources.timers.wanted import timing_of
from stepwell.resources.tombstones import store as tombstones
from stepwell.resources.workers import store as workers

_LATENESS_ALLOWED = timedelta(minutes=1)


async def fire_on_time(
    backend: Backend,
    definition_id: UUID,
    nominal_time: datetime,
    reached_at: datetime | None = None,
) -> str:
    """Handle a time that Temporal reached at `reached_at`, or else now, and say what came of it."""
    async with changing(backend) as change:
        timer = await store.find(change.sql, definition_id, lock=True)
        if timer is None:
            return "SKIPPED"
        firing = await store.firing_at(change.sql, definition_id, nominal_time)
        if firing is None:
            stored = await definitions.get(change.sql, definition_id)
            outcome = await _reason_not_to_fire(change, stored, timer, nominal_time, reached_at)
            firing = await fire(change, stored, nominal_time, "schedule", outcome=outcome)
    return firing.status


async def _reason_not_to_fire(
    change: Change,
    stored: Stored,
    timer: TimerRow,
    nominal_time: datetime,
    reached_at: datetime | None,
) -> Outcome | None:
    timing = await timing_of(change.sql, stored)
    # Only an outage makes a firing late. The time that it waited for busy workers does not count.
    up_since = await workers.up_since(change.sql)
    now = max(reached_at, up_since) if reached_at and up_since else timer.now
    # Temporal may lag behind an edit, or have been edited itself.
    if not isinstance(timing, CronTiming) or not timing.times.fires_at(nominal_time):
        return Outcome("SKIPPED", "It is not a time of the schedule as it is defined now.")
    if timer.is_paused:
        return Outcome("SKIPPED", "The schedule is paused.")
    if timing.missed == "none" and now - nominal_time > _LATENESS_ALLOWED:
        return Outcome("MISSED", "It is more than a minute late.")
    if timing.missed == "latest" and next(timing.times.times_after(nominal_time)) <= now:
        return Outcome("MISSED", "It is late, and a later time is due as well.")
    if timing.overlap == "skip" and await store.is_busy(change.sql, stored.id):
        return Outcome("SKIPPED", "What the last firing started is still going.")
    return None


async def fire(
    change: Change,
    stored: Stored,
    nominal_time: datetime,
    origin: Origin,
    *,
    outcome: Outcome | None = None,
    id_: UUID | None = None,
    asked: Cause | None = None,
    start_key: bytes | None = None,
) -> FiringRow:
    """Start the target, unless the outcome is already known. The change holds the timer's lock."""
    id_ = id_ or uuid4()
    cause = asked.shown_as("schedule", id_) if asked else Cause("schedule", id_)
    if reason := await tombstones.why_not_to_fire(change.sql, stored.id, nominal_time, start_key):
        outcome = Outcome("SKIPPED", reason)
    outcome = outcome or await start_target(change, stored, cause, nominal_time=nominal_time)
    await _report(change, stored, nominal_time, origin, outcome, cause.parent_id)
    return await store.record(
        change.sql, id_, stored.id, nominal_time, origin, outcome.as_json(), start_key
    )


async def _report(
    change: Change,
    stored: Stored,
    nominal_time: datetime,
    origin: Origin,
    outcome: Outcome,
    after: UUID | None,
) -> None:
    if outcome.status == "STARTED":
        await reporting.resolve(change, stored.id, IncidentCause.FIRING, after=after)
    elif outcome.status == "ERROR":
        time = timestamp(nominal_time)
        cure = (
            f"trigger it again with `stepwell schedule trigger {stored.resource}`"
            if origin == "manual"
            else "backfill each time that failed, as in "
            f"`stepwell schedule backfill {stored.resource} --start {time} --end {time}`"
        )
        message = (
            f"The firing for {time} started nothing. {str(outcome.reason)[:1000]} "
            f"Mend that, and then {cure}."
        )
        await reporting.report(
            change, stored.id, IncidentCause.FIRING, "not_started", message, after
        )
    elif outcome.status == "MISSED":
        message = (
            f"The firing for {timestamp(nominal_time)} was missed. {outcome.reason} "
            "Backfill the missed times if their work is still wanted, and resolve this."
        )
        await reporting.report(change, stored.id, IncidentCause.MISSED, "missed", message, after)
