"""Publishes an event, in the transaction of whatever caused it."""

from dataclasses import replace
from uuid import UUID, uuid4

from stepwell.core.access import Action, Kind, Resource
from stepwell.core.cause import Cause
from stepwell.core.events import EventRequest, PlatformEvent
from stepwell.core.jsonvalue import Json, encode
from stepwell.resources.change import Change
from stepwell.resources.errands.store import Errand
from stepwell.resources.events import store
from stepwell.resources.executions import starting
from stepwell.resources.executions.rows import EventRow
from stepwell.resources.executions.starting import Start, Subject
from stepwell.resources.executions.store import EVENTS, EventColumns


async def record(
    change: Change,
    type_: str,
    message: Json,
    metadata: dict[str, Json],
    start: Start,
    replay_of: UUID | None = None,
    only_for: list[UUID] | None = None,
) -> EventRow:
    """Store an event, and have it fanned out, or finish it at once if nothing waits for it.

    With `only_for`, those subscriptions alone hear it.
    """
    metadata = start.masker.value(metadata)
    if start.masker.is_hiding:  # The vault masks secrets, but would keep an encrypted copy.
        message = start.masker.value(message)
    columns: EventColumns = {
        "type": type_,
        "metadata": metadata,
        "search": store.search_terms(metadata.items()),
        "message_size": len(encode(message)),
        "replay_of": replay_of,
        "only_for": only_for,
        "is_dispatched": True,
    }
    start = replace(start, input=[type_, message, metadata, *map(str, only_for or ())])
    subject = Subject(None, Resource(Kind.EVENT_TYPE, type_))
    accepted = await starting.accept(
        change, EVENTS, subject, start, uuid4(), message, columns, may_queue=not start.is_by_hand
    )
    event = accepted.row
    await store.lock_event_type(change.sql, type_, to_wait=False)
    if not await store.is_awaited(change.sql, type_):
        await store.finish(change.sql, event.id)
    elif not event.finished_at and not event.is_queued:
        # A caller who waits for the answer fans it out on the spot, and the errand is a fallback.
        if start.is_by_hand:
            await Errand.FAN_OUT.write(change.sql, event.id)
        else:
            await Errand.FAN_OUT.send(change, event.id)
    return event


async def publish(change: Change, request: EventRequest, start: Start) -> UUID:
    assert start.caller, "only accounts publish custom events"
    start.caller.require(Action.WRITE, Resource(Kind.EVENT_TYPE, request.type))
    return (await record(change, request.type, request.message, request.metadata, start)).id


async def announce(
    change: Change, type_: PlatformEvent, cause: Cause, message: dict[str, Json], *searchable: str
) -> None:
    """Publish a platform event, whose metadata are the `searchable` keys of its message."""
    await record(
        change, type_, message, {key: message[key] for key in searchable}, Start(None, cause)
    )
