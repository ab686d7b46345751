from datetime import UTC, datetime

import asyncpg

from stepwell.core.access import Action, Kind, Resource
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.steps.base import TIMEOUT, Result
from stepwell.core.steps.wait import RECEIVED, AwaitedEvent, WaitStep
from stepwell.effects.steps.awaiting import Awaiting, is_overdue
from stepwell.effects.steps.call import StepCall
from stepwell.resources.events.envelopes import envelope_of
from stepwell.resources.executions.store import EVENTS
from stepwell.resources.runs import store as runs
from stepwell.resources.waits import events, store


async def perform(step: WaitStep, call: StepCall) -> Result:
    if step.event:
        return await _for_event(step, step.event, call)
    began = call.occasion.record.started_at
    assert began
    if (end := step.end(call.variables, began)) > datetime.now(UTC):
        raise Waiting(end)
    return Result()


async def _for_event(step: WaitStep, awaited: AwaitedEvent, call: StepCall) -> Result:
    backend, awaiting, state = call.actor.backend, Awaiting(call), call.occasion.record.state
    call.notes.detail.update(step.request(call.variables))
    wait = await awaiting.find() or await _begin(step, awaited, awaiting)
    # At the end too, for an event that came in time and has not been delivered yet.
    if not wait["ended_at"] and (is_overdue(wait) or not state.get("hasLookedBack")):
        await events.look_back(backend, wait)
        state["hasLookedBack"], wait = True, await awaiting.find() or wait
    if not (event_id := (await awaiting.ended(wait))["subject_id"]):
        call.notes.warn(f"No matching event came within {step.timeout:g} s.")
        return Result(branch=TIMEOUT)
    call.notes.detail.update(eventId=str(event_id))
    async with backend.db.connection() as sql:
        event = await EVENTS.get(sql, event_id)
        return Result([await envelope_of(backend, sql, event, call.actor.masker)], RECEIVED)


async def _begin(step: WaitStep, awaited: AwaitedEvent, awaiting: Awaiting) -> asyncpg.Record:
    call = awaiting.call
    (await call.actor.account()).require(Action.RUN, Resource(Kind.EVENT_TYPE, awaited.type))
    columns = events.columns_for(awaited, step.request(call.variables)["match"])
    await call.confirm()
    async with call.actor.backend.db.transaction() as sql:
        since = await runs.first_accepted_at(sql, call.run)
        wait = await awaiting.begin(sql, "event", step.timeout, events_since=since, **columns)
        await store.lock_event_type(sql, awaited.type, to_wait=True)
    return wait
