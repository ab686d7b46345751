"""Publishes events by hand, reads their history, and replays them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from stepwell.core import limits
from stepwell.core.access import Action, Principal
from stepwell.core.errors import Invalid, Unavailable
from stepwell.core.events import EventRequest
from stepwell.core.interpreter.governor import Governor
from stepwell.core.jsonvalue import Json, raw_size
from stepwell.core.phrases import suggest
from stepwell.core.status import Status
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.errands.store import Errand
from stepwell.resources.errands.waiting import until_done
from stepwell.resources.events import publishing, store
from stepwell.resources.events.disclosure import message_for, tells_of_an_error
from stepwell.resources.executions import reading
from stepwell.resources.executions.reading import CauseView
from stepwell.resources.executions.rows import EventRow
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import EVENTS
from stepwell.resources.payloads.bounding import Omissions, Payloads, bounded
from stepwell.resources.payloads.packing import decompressed
from stepwell.resources.payloads.passing_on import to_pass_on
from stepwell.resources.payloads.shown import Shown
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.subscriptions import file_events
from stepwell.resources.subscriptions.fan_out import fan_out
from stepwell.resources.targets import OutcomeView

_LARGEST_FANNED_OUT_HERE = 2 * limits.MIB
_FAN_OUT_SECONDS = 20


class TargetView(OutcomeView):
    subscription: str
    target: str


class EventSummary(View):
    id: UUID
    type: str
    status: Status
    """The event's status, which is FINISHED once every subscription has been served."""
    metadata: Json
    message: Json
    message_omitted: bool
    """Whether the message is left out, as a large one is in lists."""
    initiator: str | None
    cause: CauseView
    depth: int
    replay_of: UUID | None
    created_at: datetime

    @classmethod
    def of(cls, row: EventRow, **others: Any) -> Self:
        small = row.small_message
        listed = {
            "message": small and json.loads(decompressed(small)),
            "message_omitted": bool(row.input_id and not small),
        }
        return super().of(row, **reading.shared_fields(row) | listed | others)


class EventView(EventSummary):
    omitted: Omissions
    targets: list[TargetView]
    replays: list[UUID]


async def publish(backend: Backend, request: EventRequest, start: Start) -> UUID:
    async with changing(backend) as change:
        id_ = await publishing.publish(change, request, start)
    await _fan_out(backend, id_, request.message)
    return id_


async def replay(backend: Backend, id_: UUID, start: Start, only: Sequence[str] = ()) -> UUID:
    """Publish the same envelope again, for the subscriptions as they are now, or those named."""
    assert start.caller
    async with changing(backend) as change:
        original = await reading.authorized(change.sql, EVENTS, start.caller, Action.WRITE, id_)
        vault = Vault(id_, backend, start.masker, original.initiator_id)
        message = await to_pass_on(vault, change.sql, original.input_id)
        start = replace(start, cause=start.cause.shown_as("replay", id_))
        type_ = original.type
        only_for = await _subscriptions_named(change.sql, type_, only) if only else None
        event = await publishing.record(
            change, type_, message, original.metadata, start, id_, only_for
        )
    await _fan_out(backend, event.id, message)
    return event.id


async def _fan_out(backend: Backend, id_: UUID, message: Json) -> None:
    """Serve an event's subscriptions before its publisher is answered.

    A large one is left to a worker, which can decode it apart. If none gets to it in time, the
    answer shows the event as unfinished.
    """
    if raw_size(message) <= _LARGEST_FANNED_OUT_HERE:
        await fan_out(backend, id_, Governor())
        return
    with suppress(Unavailable):
        await until_done(backend, Errand.FAN_OUT, id_, _FAN_OUT_SECONDS)


async def _subscriptions_named(sql: Sql, type_: str, names: Sequence[str]) -> list[UUID]:
    subscribers = {each.name: each.id for each in await store.subscribers(sql, type_)}
    for name in names:
        if name not in subscribers:
            raise Invalid(
                f'No subscription "{name[:100]}" listens to {type_}.{suggest(name, subscribers)}'
            )
    return sorted({subscribers[name] for name in names})


async def get(backend: Backend, caller: Principal, id_: UUID, wait: float = 0) -> EventView:
    event = await reading.awaited(backend, EVENTS, caller, id_, wait)
    async with backend.db.connection() as sql:
        if tells_of_an_error(event.type) or file_events.tells_of_a_file(event.type):
            # These are never omitted, since each reader is shown a message of their own.
            shown = await Shown.load(backend, sql, filter(None, [event.input_id]))
            [message] = shown.data.values()
            values = {"message": json.loads(message), "omitted": {}}
        else:
            sources = {"message": Payloads.one(event.input_id)}
            values = (await bounded(sql, ("event-history", id_), sources)).fields("message")
        targets = [
            TargetView.of(row, **row.outcome or {"status": "WAITING"})
            for row in await store.targets(sql, id_)
        ]
        replays = await store.replays(sql, id_)
        view = EventView.of(
            event,
            **values,
            message_omitted=bool(values["omitted"]),
            targets=targets,
            replays=replays,
        )
        await _fit_to_rights(sql, caller, view)
    return view


async def _fit_to_rights(sql: Sql, reader: Principal, event: EventSummary) -> None:
    """Add what the reader may know of a failure, and take out what they may not know of a file."""
    if summary := await file_events.summary_in_place_of(
        sql, reader, event.type, event.metadata, event.message
    ):
        event.metadata, event.message = summary, summary
    elif not event.message_omitted:
        event.message = await message_for(sql, reader, event.type, event.message)


async def list_events(
    backend: Backend,
    caller: Principal,
    window: Window,
    type_: str | None,
    metadata: Sequence[tuple[str, str]],
    since: datetime | None,
) -> Page[EventSummary]:
    where = store.matching(type_, metadata, since)
    if any(key == "path" for key, _ in metadata):  # A match would tell that the path exists.
        async with backend.db.connection() as sql:
            where = {**where, **store.in_projects(await file_events.readable_projects(sql, caller))}
    page = await reading.history(backend, EVENTS, caller, window, None, where, EventSummary.of)
    async with backend.db.connection() as sql:
        for event in page.items:
            await _fit_to_rights(sql, caller, event)
    return page
