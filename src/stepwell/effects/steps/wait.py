"""The effect of the `wait` step: waiting for a time or for an event."""

from collections.abc import Iterator
from datetime import UTC, datetime

from stepwell.core.access import Action, Kind, Resource
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.steps.base import TIMEOUT, Result
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import ContainerStep, RepeatStep, with_inner
from stepwell.core.steps.wait import RECEIVED, AwaitedEvent, WaitStep
from stepwell.effects.steps.awaiting import Awaiting, is_overdue
from stepwell.effects.steps.call import StepCall
from stepwell.resources.events.disclosure import envelope_for
from stepwell.resources.events.envelopes import envelope_of
from stepwell.resources.events.store import lock_event_type
from stepwell.resources.executions.store import EVENTS
from stepwell.resources.waits import events, store
from stepwell.resources.waits.store import WaitRow


async def perform(step: WaitStep, call: StepCall) -> Result:
    if step.event:
        return await _for_event(step, step.event, call)
    began = call.context.record.started_at
    assert began
    if (end := step.due_at(call.variables, began)) > datetime.now(UTC):
        raise Waiting(end)
    return Result()


async def _for_event(step: WaitStep, awaited: AwaitedEvent, call: StepCall) -> Result:
    backend, awaiting, state = call.actor.backend, Awaiting(call), call.context.record.state
    call.notes.detail.update(step.request(call.variables))
    wait = await awaiting.find() or await _begin(step, awaited, awaiting)
    # Look back at the timeout too, for an event that came in time and is not delivered yet.
    if not wait.ended_at and (is_overdue(wait) or not state.has_looked_back):
        await events.look_back(backend, wait, call.actor.governor)
        state.has_looked_back, wait = True, await awaiting.find() or wait
    if not (event_id := (await awaiting.ended(wait)).subject_id):
        call.notes.warn(f"No matching event came within {step.timeout:g} s.")
        return Result(branch=TIMEOUT)
    call.notes.detail.update(eventId=str(event_id))
    account = await call.actor.account()
    async with backend.db.connection() as sql:
        event = await EVENTS.get(sql, event_id)
        call.actor.governor.check(event.message_size)
        envelope = await envelope_of(backend, sql, event, call.actor.masker)
        return Result([await envelope_for(sql, account, envelope)], RECEIVED)


async def _begin(step: WaitStep, awaited: AwaitedEvent, awaiting: Awaiting) -> WaitRow:
    call = awaiting.call
    (await call.actor.account()).require(Action.RUN, Resource(Kind.EVENT_TYPE, awaited.type))
    columns = events.columns_for(awaited, step.request(call.variables)["match"])
    await call.confirm()
    async with call.actor.backend.db.transaction() as sql:
        attempts = await store.attempts_up_to(sql, call.run)
        earlier = list(_waits_before(call.automation.body, call.context.record.address))
        columns["events_since"] = min(attempts.values())
        columns["events_used"] = (
            await store.events_taken(sql, list(attempts), earlier) if earlier else []
        )
        wait = await awaiting.begin(sql, "event", step.timeout, **columns)
        await lock_event_type(sql, awaited.type, to_wait=True)
    return wait


def _waits_before(body: Body, address: str, at: str = "") -> Iterator[store.Earlier]:
    """Yield the steps and passes before this one that may wait for events."""
    step_id, index, *rest = [*address.split("/", 2), "", ""]
    for id_ in body.graph.ancestors[step_id]:
        if any(each.awaits_event for each in with_inner(body.steps[id_])):
            yield store.Earlier(at + id_)
    if isinstance(step := body.steps[step_id], ContainerStep):
        if isinstance(step, RepeatStep) and int(index):
            yield store.Earlier(at + step_id, passes=int(index))
        yield from _waits_before(step.body, rest[0], f"{at}{step_id}/{index}/")
