"""Serving an event's subscriptions: each once, and each in a transaction of its own."""

from uuid import UUID

import asyncpg

from stepwell.adapters.telemetry import tracing
from stepwell.core import limits
from stepwell.core.access import Action, Kind, Resource
from stepwell.core.cause import Cause
from stepwell.core.conditions.evaluate import why_filtered_out
from stepwell.core.definitions.event import Event
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_text
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.together import off_the_loop
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.events import store
from stepwell.resources.events.envelopes import envelope_of
from stepwell.resources.executions.change import Change, changing
from stepwell.resources.executions.store import EVENTS
from stepwell.resources.triggers.targets import Outcome, start_target
from stepwell.resources.waits.events import deliver


async def fan_out(backend: Backend, event_id: UUID) -> None:
    masker = Masker()
    async with backend.db.connection() as sql:
        event = await EVENTS.find(sql, event_id)
        if event is None or event["finished_at"]:
            return
        envelope = await envelope_of(backend, sql, event, masker)
        subscriptions = [
            await definitions.get(sql, id_) for id_ in await store.subscribers(sql, event["type"])
        ]
    with tracing.span(f"event {event['type']}", parent=event["trace"]):
        await deliver(backend, event, envelope)
        for stored in subscriptions:
            await _serve(backend, stored, event, envelope, masker)
    async with backend.db.transaction() as sql:
        await store.finish(sql, event_id)
        await Errand.FAN_OUT.call_off(sql, event_id)


async def _serve(
    backend: Backend, stored: Stored, event: asyncpg.Record, envelope: Json, masker: Masker
) -> None:
    subscription = stored.read_as(Event)
    outcome = await off_the_loop(
        lambda: _screen(subscription, event, envelope), event["message_size"]
    )
    async with changing(backend) as change:
        label = subscription.target.label
        if not await store.claim_target(change.sql, event["id"], stored.id, label):
            return
        outcome = outcome or await _refusal(change.sql, stored, event["type"])
        if outcome is None and (subscription.debounce or subscription.batch):
            await _join_group(change, stored, event, envelope)
            return
        cause = Cause("event", event["id"], event["depth"])
        outcome = outcome or await start_target(change, stored, cause, envelope, masker=masker)
        await store.settle_targets(change.sql, [event["id"]], stored.id, outcome.as_json())


def _screen(subscription: Event, event: asyncpg.Record, envelope: Json) -> Outcome | None:
    """Why the event goes no further, if it does not."""
    try:
        if reason := why_filtered_out(subscription.filter, envelope):
            return Outcome("SKIPPED", reason)
    except Failure as failure:
        return Outcome("ERROR", str(failure))
    if event["depth"] > limits.CAUSE_DEPTH:
        return Outcome(
            "SKIPPED", f"The chain of events was stopped: it is past depth {limits.CAUSE_DEPTH}."
        )
    return None


async def _refusal(sql: Sql, stored: Stored, type_: str) -> Outcome | None:
    owner = active_principal(await definitions.get(sql, stored.owner_id))
    if owner and owner.may(Action.RUN, Resource(Kind.EVENT_TYPE, type_)):
        return None
    return Outcome(
        "ERROR",
        f'Its owner "{stored.owner}" is not active, or lacks the grant event-type:{type_}:run.',
    )


async def _join_group(
    change: Change, stored: Stored, event: asyncpg.Record, envelope: Json
) -> None:
    subscription = stored.read_as(Event)
    grouping = subscription.debounce or subscription.batch
    assert grouping
    key = Variables(envelope, Notes()).resolve(grouping.key)
    longest = subscription.debounce.max_seconds if subscription.debounce else grouping.seconds
    # Events that lack the key have nothing in common, so none may take another's place.
    text = str(event["id"]) if isinstance(key, Unresolved) else as_text(key)
    group = await store.join_group(
        change.sql, event, stored.id, text, grouping.seconds, longest, bool(subscription.batch)
    )
    batch = subscription.batch
    if batch and (group["size"] >= batch.size or group["bytes"] >= limits.REQUEST_BYTES):
        await store.close_group(change.sql, group["id"])
        await Errand.FLUSH_GROUP.send(change, group["id"])
    elif group["size"] == 1:
        await Errand.FLUSH_GROUP.send(change, group["id"], min(grouping.seconds, longest))


async def flush_group(backend: Backend, group_id: UUID) -> float | None:
    """Start a group's target. Returns the seconds to wait, if later events have put it off."""
    async with changing(backend) as change:
        sql, masker = change.sql, Masker()
        group = await store.lock_group(sql, group_id)
        if group is None or group["due_in"] > 0:
            return group["due_in"] if group else None
        ids = await store.take_group(sql, group_id)
        stored = await definitions.get(sql, group["subscription_id"])
        if not group["is_batch"]:
            superseded = Outcome("SKIPPED", f"Debounced: event {ids[-1]} took its place.")
            await store.settle_targets(sql, ids[:-1], stored.id, superseded.as_json())
            ids = ids[-1:]
        events = [await EVENTS.get(sql, id_) for id_ in ids]
        envelopes = [await envelope_of(backend, sql, event, masker) for event in events]
        cause = Cause("event", ids[-1], max(event["depth"] for event in events))
        if stored.deleted_at:
            outcome = Outcome("SKIPPED", "The subscription was deleted while the event waited.")
        else:
            input_ = envelopes if group["is_batch"] else envelopes[0]
            outcome = await start_target(change, stored, cause, input_, masker=masker)
        await store.settle_targets(sql, ids, stored.id, outcome.as_json())
    return None
