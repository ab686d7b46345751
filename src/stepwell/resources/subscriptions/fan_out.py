"""Serves an event's subscriptions, each once and in a transaction of its own."""

from collections.abc import Sequence
from uuid import UUID

from stepwell.adapters.telemetry import tracing
from stepwell.core import limits
from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.cause import Cause, Chain
from stepwell.core.conditions.evaluate import why_filtered_out
from stepwell.core.definitions.event import Event
from stepwell.core.errors import Failure
from stepwell.core.events import FAILURE_EVENTS, is_custom
from stepwell.core.incidents import IncidentCause
from stepwell.core.interpreter.governor import Governor
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.variables.strictly import key_of
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.events import store
from stepwell.resources.events.disclosure import envelope_for, tells_of_an_error
from stepwell.resources.events.envelopes import envelope_of
from stepwell.resources.executions import chains
from stepwell.resources.executions.rows import EventRow
from stepwell.resources.executions.starting import advance_later
from stepwell.resources.executions.store import EVENTS
from stepwell.resources.incidents import reporting
from stepwell.resources.targets import Outcome, start_target
from stepwell.resources.waits.events import deliver


async def fan_out(backend: Backend, event_id: UUID, governor: Governor) -> None:
    """Give an event to the steps that wait for it and to its subscriptions. Raises TooHeavy."""
    masker = Masker()
    async with backend.db.connection() as sql:
        event = await EVENTS.find(sql, event_id)
        if event is None or event.finished_at:
            return
        governor.check(event.message_size)
        envelope = await envelope_of(backend, sql, event, masker)
        subscriptions = [
            each
            for each in await store.subscribers(sql, event.type)
            if not event.only_for or each.id in event.only_for
        ]
    with tracing.span(f"event {event.type}", parent=event.trace):
        if not event.only_for:
            await deliver(backend, event, envelope, masker)
        for stored in subscriptions:
            heard, own = envelope, Masker(stored.owner_id)
            if masker.secrets:  # They stay masked for a subscriber of another account.
                async with backend.db.connection() as sql:
                    heard = await envelope_of(backend, sql, event, own)
            await _serve(backend, stored, event, heard, own, governor)
    async with changing(backend) as change:
        if await store.finish(change.sql, event_id):
            advance_later(change, EVENTS, event.share)
        await Errand.FAN_OUT.call_off(change.sql, event_id)


async def _serve(
    backend: Backend,
    stored: Stored,
    event: EventRow,
    envelope: Json,
    masker: Masker,
    governor: Governor,
) -> None:
    """Start the subscription's target, put the event in a group, or record why neither happens."""
    subscription, owner = stored.read_as(Event), None
    if tells_of_an_error(event.type):
        async with backend.db.connection() as sql:
            owner = await _owner_of(sql, stored)
            envelope = await envelope_for(sql, owner, envelope)
    outcome = _skipped_as_feedback(stored, event) or await governor.compute(
        lambda: _filtered_out(subscription, envelope, masker), event.message_size
    )
    async with changing(backend) as change:
        if not await store.claim_target(change.sql, event.id, stored.id, subscription.target.label):
            return
        cause = _cause(stored, [event])
        outcome = outcome or await _stopped_by_depth(change, stored, cause)
        if not outcome:
            owner = owner or await _owner_of(change.sql, stored)
            outcome = _refusal(stored, owner, event.type)
        if not outcome and (subscription.debounce or subscription.batch):
            await _join_group(change, stored, event, envelope)
            return
        outcome = outcome or await start_target(
            change, stored, cause, envelope, masker=masker, owner=owner
        )
        await _settle(change, stored, [event.id], outcome, cause)


async def _stopped_by_depth(change: Change, stored: Stored, cause: Cause) -> Outcome | None:
    """Skip an event that is past the depth limit, and report the subscription as a cycle."""
    if cause.depth <= limits.CAUSE_DEPTH:
        return None
    reason = f"The chain of events was stopped: it is past depth {limits.CAUSE_DEPTH}."
    await chains.report_cycle(change, stored.id, cause, reason)
    return Outcome("SKIPPED", reason)


def _cause(stored: Stored, events: Sequence[EventRow]) -> Cause:
    """Return the cause of the work that these events start together."""
    return Cause(
        "event",
        events[-1].id,
        max(event.depth for event in events),
        chain=Chain.joined(list(map(chains.chain_of, events))),
        subscription_id=stored.id,
    )


def _skipped_as_feedback(stored: Stored, event: EventRow) -> Outcome | None:
    """Return why the subscription must not hear this event, lest handlers feed each other."""
    if is_custom(event.type):
        return None
    chain = chains.chain_of(event)
    if stored.id in chain.through:
        if stored.read_as(Event).recursive:
            return None
        reason = 'It comes of work that this subscription started, which needs "recursive: true".'
        return Outcome("SKIPPED", reason)
    if event.type in FAILURE_EVENTS and chain.failures > chains.HEARD_FAILURES:
        reason = "What failed was handling a handler's failure, so this is only an incident."
        return Outcome("SKIPPED", reason)
    return None


def _filtered_out(subscription: Event, envelope: Json, masker: Masker) -> Outcome | None:
    try:
        reason = why_filtered_out(subscription.filter, envelope)
    except Failure as failure:
        return Outcome("ERROR", masker.brief(str(failure)))
    return Outcome("SKIPPED", masker.brief(reason)) if reason else None


async def _owner_of(sql: Sql, stored: Stored) -> Principal | None:
    return active_principal(await definitions.get(sql, stored.owner_id))


def _refusal(stored: Stored, owner: Principal | None, type_: str) -> Outcome | None:
    if owner and owner.may(Action.RUN, Resource(Kind.EVENT_TYPE, type_)):
        return None
    return Outcome(
        "ERROR",
        f'Its owner "{stored.owner}" is not active, or lacks the grant event-type:{type_}:run.',
    )


async def _settle(
    change: Change, stored: Stored, event_ids: list[UUID], outcome: Outcome, cause: Cause
) -> None:
    """Record the outcome, and keep the subscription's incident in step with it."""
    await store.settle_targets(change.sql, event_ids, stored.id, outcome.as_json())
    if outcome.status == "STARTED":
        await reporting.resolve(change, stored.id, IncidentCause.EVENT_TARGET, after=cause.id)
    elif outcome.status == "ERROR":
        message = (
            f"Event {cause.id} started nothing. {str(outcome.reason)[:1000]} Mend that, and then "
            "replay each event that this subscription missed, as in "
            f"`stepwell publish --again {cause.id} --only {stored.name}`."
        )
        await reporting.report(
            change, stored.id, IncidentCause.EVENT_TARGET, "not_started", message, cause.id
        )


async def _join_group(change: Change, stored: Stored, event: EventRow, envelope: Json) -> None:
    subscription = stored.read_as(Event)
    grouping = subscription.debounce or subscription.batch
    assert grouping
    key = key_of(grouping.key, envelope)
    longest = subscription.debounce.max_seconds if subscription.debounce else grouping.seconds
    # Events that lack the key have nothing in common, so none may take another's place.
    text = str(event.id) if key is None else key
    group = await store.join_group(
        change.sql, event, stored.id, text, grouping.seconds, longest, bool(subscription.batch)
    )
    batch = subscription.batch
    if batch and (group.size >= batch.size or group.bytes >= limits.REQUEST_BYTES):
        await store.close_group(change.sql, group.id)
        await Errand.FLUSH_GROUP.send(change, group.id)
    elif group.size == 1:
        await Errand.FLUSH_GROUP.send(change, group.id, min(grouping.seconds, longest))


async def flush_group(backend: Backend, group_id: UUID, governor: Governor) -> float | None:
    """Start a group's target. Returns the seconds to wait, if later events have put it off."""
    async with changing(backend) as change:
        sql = change.sql
        group = await store.lock_group(sql, group_id)
        if group is None or group.due_in > 0:
            return group.due_in if group else None
        ids = await store.take_group(sql, group_id)
        stored = await definitions.get(sql, group.subscription_id)
        masker = Masker(stored.owner_id)
        if not group.is_batch:
            superseded = Outcome("SKIPPED", f"Debounced: event {ids[-1]} took its place.")
            await store.settle_targets(sql, ids[:-1], stored.id, superseded.as_json())
            ids = ids[-1:]
        events = [await EVENTS.get(sql, id_) for id_ in ids]
        governor.check(sum(event.message_size for event in events))
        owner, cause = await _owner_of(sql, stored), _cause(stored, events)
        envelopes = [
            await envelope_for(sql, owner, await envelope_of(backend, sql, event, masker))
            for event in events
        ]
        if stored.deleted_at:
            outcome = Outcome("SKIPPED", "The subscription was deleted while the event waited.")
        else:
            input_ = envelopes if group.is_batch else envelopes[0]
            outcome = await start_target(change, stored, cause, input_, masker=masker, owner=owner)
        await _settle(change, stored, ids, outcome, cause)
    return None
