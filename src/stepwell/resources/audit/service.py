from stepwell.core.access import Principal
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store
from stepwell.resources.audit.store import AuditEntry
from stepwell.resources.backend import Backend


async def list_entries(
    backend: Backend, caller: Principal, window: Window, actor: str | None, target: str | None
) -> Page[AuditEntry]:
    caller.require_instance_admin("read the audit log")
    async with backend.db.connection() as sql:
        return await store.page(sql, window, actor, target)
