"""Lists and clears an automation's backlog."""

from bisect import bisect_right
from datetime import datetime
from itertools import accumulate
from uuid import UUID

from pydantic import Field

from stepwell.core import limits
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.backlog import store
from stepwell.resources.backlog.store import WaitingItem
from stepwell.resources.definitions import rights
from stepwell.resources.payloads import store as payloads
from stepwell.resources.payloads.shown import Shown


class BacklogItem(View):
    step: str
    item: Json
    run_id: UUID = Field(validation_alias="added_by")
    """The run that added the item to the backlog."""
    created_at: datetime


class BacklogPage(Page[BacklogItem]):
    waiting: dict[str, int]
    """The total number of waiting items for each step."""


class Cleared(View):
    cleared: int


async def list_items(
    backend: Backend, caller: Principal, name: str, step: str | None, window: Window
) -> BacklogPage:
    """List the waiting items oldest first, as runs will take them."""
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.AUTOMATION, name)
        page = await store.waiting(sql, stored.id, step, window)
        page = await _within_a_record(sql, page)
        waiting = await store.sizes(sql, stored.id)
        shown = await Shown.load(backend, sql, (row.item_id for row in page.items))
    items = [BacklogItem.of(row, item=shown.value(row.item_id)) for row in page.items]
    return BacklogPage(items=items, next_cursor=page.next_cursor, waiting=waiting)


async def _within_a_record(sql: Sql, page: Page[WaitingItem]) -> Page[WaitingItem]:
    """End a page before its items pass the size of a record, but not before its first item."""
    sizes = await payloads.sizes(sql, {row.item_id for row in page.items})
    totals = list(accumulate(sizes[row.item_id] for row in page.items))
    rows = page.items[: max(1, bisect_right(totals, limits.RECORD_BYTES))]
    return Page(items=rows, next_cursor=str(rows[-1].seq)) if len(rows) < len(totals) else page


async def clear(backend: Backend, caller: Principal, name: str, step: str | None) -> Cleared:
    async with backend.db.transaction() as sql:
        stored = await rights.authorized(sql, caller, Action.WRITE, Kind.AUTOMATION, name)
        await store.lock(sql, stored.id)
        cleared = await store.clear(sql, stored.id, step)
        await audit.record(sql, caller.name, "backlog.cleared", stored.resource, items=cleared)
    return Cleared(cleared=cleared)
