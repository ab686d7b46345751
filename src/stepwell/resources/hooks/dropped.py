"""Lists, replays and discards an automation's drops for its operators."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Conflict, NotFound
from stepwell.core.incidents import IncidentCause
from stepwell.core.jsonvalue import Json
from stepwell.core.triggers.pipeline import Stage
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.providers import provider_named
from stepwell.resources.definitions.store import Stored
from stepwell.resources.drops import keeping, store
from stepwell.resources.drops.store import DropRow
from stepwell.resources.hooks import store as hooks
from stepwell.resources.hooks.inbox import Inbox
from stepwell.resources.hooks.replaying import Replay
from stepwell.resources.incidents import reporting

_NOTHING_TO_DO = {
    "REPLAYED": "It has been replayed already.",
    "DUPLICATE": "It came again, and was dealt with then.",
    "DISCARDED": "It has been discarded.",
    None: "Nothing of it is kept. Ask the provider to send it again.",
}


class DropView(View):
    id: UUID
    provider_id: Json
    """The provider's id for the delivery or item. At the stage `signature` it is only a claim."""
    at: datetime
    """The time at which it arrived."""
    status: Literal["KEPT", "HELD", "REPLAYED", "DUPLICATE", "DISCARDED", "NOT_KEPT"]
    """A drop that is KEPT or HELD can be replayed. An incident is open for those that are HELD."""
    stage: Stage
    reason: Json
    """The reason why it made no run when it was last tried."""
    event: Json
    run_ids: list[UUID]
    """The runs that replaying it made."""
    dropped_again: int
    """The number of its items that became drops of their own when it was replayed."""


def _view(drop: DropRow) -> DropView:
    kept = "HELD" if drop.is_held else "KEPT"
    return DropView.of(
        drop,
        status=kept if drop.arrival_id else drop.resolution or "NOT_KEPT",
        provider_id=drop.provider_id,
        reason=drop.reason,
        event=drop.event,
        dropped_again=drop.dropped_again,
    )


async def list_dropped(
    backend: Backend,
    caller: Principal,
    name: str,
    stage: Stage | None,
    is_kept: bool | None,
    window: Window,
) -> Page[DropView]:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.AUTOMATION, name)
        page = await store.page(sql, stored.id, stage, is_kept, window)
    return page.map(_view)


@dataclass(frozen=True)
class Treatment:
    """Something that an operator does with kept drops, and the right that it takes."""

    action: Action
    apply: Callable[[Backend, Principal, Stored, list[DropRow]], Awaitable[list[DropView]]]

    async def one(self, backend: Backend, caller: Principal, name: str, id_: UUID) -> DropView:
        async with backend.db.connection() as sql:
            stored = await rights.authorized(sql, caller, self.action, Kind.AUTOMATION, name)
            drop = await _kept(sql, stored, id_)
        if not (treated := await self.apply(backend, caller, stored, [drop])):
            raise Conflict("Another request has replayed or discarded it meanwhile.")
        return treated[0]

    async def page(
        self, backend: Backend, caller: Principal, name: str, stage: Stage | None, window: Window
    ) -> Page[DropView]:
        """Treat one page of what is kept, oldest first."""
        async with backend.db.connection() as sql:
            stored = await rights.authorized(sql, caller, self.action, Kind.AUTOMATION, name)
            kept = await store.page(sql, stored.id, stage, True, window, newest_first=False)
        treated = await self.apply(backend, caller, stored, kept.items)
        return Page(items=treated, next_cursor=kept.next_cursor)


async def _kept(sql: Sql, stored: Stored, id_: UUID) -> DropRow:
    if not (drop := await store.find(sql, stored.id, id_)):
        raise NotFound(f'The automation "{stored.name}" lists no drop {id_}.')
    if not drop.arrival_id:
        raise Conflict(_NOTHING_TO_DO[drop.resolution])
    return drop


async def _replay(
    backend: Backend, caller: Principal, stored: Stored, drops: list[DropRow]
) -> list[DropView]:
    async with backend.db.connection() as sql:
        hook, trigger = await hooks.find(sql, stored.id), stored.read_as(Automation).trigger
        if not hook or not (app := trigger.app):
            raise Conflict(f'The automation "{stored.name}" has no app trigger to replay through.')
        if not (provider := await provider_named(sql, app.provider)):
            raise Conflict(f'The provider "{app.provider}" is deleted. Restore it first.')
        await audit.record(sql, caller.name, "hook.replayed", stored.resource, drops=len(drops))
    replay = Replay(Inbox(backend, hook, stored, trigger), app, provider)
    replayed = [after for drop in drops if (after := await replay.run(drop))]
    async with changing(backend) as change:
        await keeping.review_held(change, stored)
    return list(map(_view, replayed))


async def _discard(
    backend: Backend, caller: Principal, stored: Stored, drops: list[DropRow]
) -> list[DropView]:
    discarded = []
    async with changing(backend) as change:
        for drop in drops:
            locked = await store.find(change.sql, stored.id, drop.id, lock=True)
            if locked and locked.arrival_id:
                discarded.append(await store.settle(change.sql, locked, "DISCARDED"))
        await audit.record(
            change.sql, caller.name, "hook.discarded", stored.resource, drops=len(discarded)
        )
        await keeping.review_held(change, stored)
        if any(each.shelf == store.Shelf.UNVERIFIED for each in discarded):
            await reporting.resolve(change, stored.id, IncidentCause.SIGNATURE)
    return list(map(_view, discarded))


REPLAY = Treatment(Action.RUN, _replay)
DISCARD = Treatment(Action.WRITE, _discard)
