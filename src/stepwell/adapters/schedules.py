"""Keeping Temporal Schedules, each of which carries a definition's id and decides only when."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from uuid import UUID

from temporalio import client as sdk

from stepwell.adapters.temporal import (
    ERRAND_QUEUE,
    TIMER_QUEUE,
    Temporal,
    outages_as_unavailable,
    priority_of,
    unless_absent,
)
from stepwell.core.fairness import Share
from stepwell.core.triggers.calendars import Calendar

_RPC_TIMEOUT = timedelta(seconds=10)


@dataclass(frozen=True)
class Rule:
    label: str
    times: Sequence[Calendar] | int
    """Calendar rules, or for polling the seconds between polls."""
    is_paused: bool


@dataclass(frozen=True)
class Schedules:
    temporal: Temporal

    async def put(self, definition_id: UUID, rule: Rule | None) -> None:
        """Create or replace a definition's schedule, or delete it if there is no rule."""
        client = await self.temporal.client()
        handle = client.get_schedule_handle(_id_of(definition_id))
        with outages_as_unavailable():
            if rule is None:
                with unless_absent():
                    await handle.delete(rpc_timeout=_RPC_TIMEOUT)
                return
            schedule = _schedule(definition_id, rule)
            is_polling = isinstance(rule.times, int)
            try:
                await client.create_schedule(
                    handle.id,
                    schedule,
                    trigger_immediately=is_polling and not rule.is_paused,
                    rpc_timeout=_RPC_TIMEOUT,
                )
            except sdk.ScheduleAlreadyRunningError:
                await handle.update(
                    lambda _: sdk.ScheduleUpdate(schedule), rpc_timeout=_RPC_TIMEOUT
                )

    async def has(self, definition_id: UUID, rule: Rule | None) -> bool:
        """Tell whether Temporal's schedule matches the rule, or is absent if there is no rule."""
        client = await self.temporal.client()
        handle = client.get_schedule_handle(_id_of(definition_id))
        found = None
        with outages_as_unavailable(), unless_absent():
            found = (await handle.describe(rpc_timeout=_RPC_TIMEOUT)).schedule
        if found is None or rule is None:
            return found is None and rule is None
        return _comparable(found) == _comparable(_schedule(definition_id, rule))


def _id_of(definition_id: UUID) -> str:
    return f"schedule-{definition_id}"


def _schedule(definition_id: UUID, rule: Rule) -> sdk.Schedule:
    if isinstance(rule.times, int):
        workflow, queue, overlap = "Poll", ERRAND_QUEUE, sdk.ScheduleOverlapPolicy.SKIP
        purpose = "poll for new items"
        # Intervals count from 1970, so without an offset all polls would come in the same second.
        every, offset = (
            timedelta(seconds=rule.times),
            timedelta(seconds=definition_id.int % rule.times),
        )
        spec = sdk.ScheduleSpec(intervals=[sdk.ScheduleIntervalSpec(every, offset)])
    else:
        workflow, queue, overlap = "Firing", TIMER_QUEUE, sdk.ScheduleOverlapPolicy.ALLOW_ALL
        purpose = "start the work that is due"
        spec = sdk.ScheduleSpec(calendars=list(map(_calendar, rule.times)))
    catch_up = timedelta(days=365) if workflow == "Firing" else timedelta(minutes=1)
    note = f"Kept by Stepwell for {rule.label}, to {purpose}. A change made here is undone."
    return sdk.Schedule(
        action=sdk.ScheduleActionStartWorkflow(
            workflow,
            str(definition_id),
            id=f"{workflow.lower()}-{definition_id}",
            task_queue=queue,
            priority=priority_of(Share(str(definition_id))),
            static_summary=f"{purpose.capitalize()}: `{rule.label}`",
        ),
        spec=spec,
        policy=sdk.SchedulePolicy(overlap=overlap, catchup_window=catch_up),
        state=sdk.ScheduleState(note=note, paused=rule.is_paused),
    )


def _calendar(calendar: Calendar) -> sdk.ScheduleCalendarSpec:
    return sdk.ScheduleCalendarSpec(
        second=_ranges([0]),
        minute=_ranges(calendar.minutes),
        hour=_ranges(calendar.hours),
        day_of_month=_ranges(calendar.days),
        month=_ranges(calendar.months),
        year=_ranges([calendar.year]),
        day_of_week=_ranges(range(7)),
    )


def _ranges(values: Sequence[int]) -> tuple[sdk.ScheduleRange, ...]:
    runs = (list(run) for _, run in groupby(enumerate(values), lambda pair: pair[1] - pair[0]))
    return tuple(sdk.ScheduleRange(run[0][1], run[-1][1], 1) for run in runs)


def _comparable(schedule: sdk.Schedule) -> list[object]:
    """Return what fires, when and why, in a form that survives a trip through Temporal."""
    spec, action, state = schedule.spec, schedule.action, schedule.state
    assert isinstance(action, sdk.ScheduleActionStartWorkflow)
    fields = [each for calendar in spec.calendars for each in vars(calendar).values()]
    unused = (spec.cron_expressions, spec.skip, spec.start_at, spec.end_at, spec.jitter)
    return [
        [list(ranges) for ranges in fields if isinstance(ranges, list | tuple)],
        [(each.every, each.offset or None) for each in spec.intervals],
        [each or None for each in (*unused, spec.time_zone_name)],
        [action.workflow, action.id, action.task_queue],
        [each if isinstance(each, str) else each.data.decode().strip('"') for each in action.args],
        [schedule.policy, state.paused, state.limited_actions, state.note],
    ]
