"""Reads the audit log."""

from datetime import datetime

from stepwell.core.access import Principal
from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store
from stepwell.resources.audit.store import AuditRow
from stepwell.resources.backend import Backend


class AuditEntry(View):
    at: datetime
    actor: str
    """The account that acted, or `(temporal)` or `(host)` for those who need no key."""
    action: str
    target: str
    detail: Json
    changes: list[str]
    """What a save changed in a definition. No text that could be a credential is quoted."""


def _entry(row: AuditRow) -> AuditEntry:
    detail = dict(row.detail)
    changes = detail.pop("changes", [])
    return AuditEntry.of(row, detail=detail, changes=changes)


async def list_entries(
    backend: Backend, caller: Principal, window: Window, actor: str | None, target: str | None
) -> Page[AuditEntry]:
    caller.require_instance_admin("read the audit log")
    async with backend.db.connection() as sql:
        return (await store.page(sql, window, actor, target)).map(_entry)
