"""The audit log. An entry is written in the transaction of the change that it records."""

from datetime import datetime

import asyncpg

from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, fetch_page


class AuditEntry(View):
    at: datetime
    actor: str
    """An account, or `(temporal)` or `(host)` for those who need no key."""
    action: str
    target: str
    detail: Json
    changes: list[str]
    """What a save changed in a definition. No text that could be a credential is quoted."""


def _entry(row: asyncpg.Record) -> AuditEntry:
    detail = dict(row["detail"])
    changes = detail.pop("changes", [])
    return AuditEntry.of(row, detail=detail, changes=changes)


async def record(sql: Sql, actor: str, action: str, target: object, **detail: Json) -> None:
    await sql.execute(
        "INSERT INTO audit_log (actor, action, target, detail) VALUES ($1, $2, $3, $4)",
        actor,
        action,
        str(target),
        detail,
    )


async def page(sql: Sql, window: Window, actor: str | None, target: str | None) -> Page[AuditEntry]:
    where = {"actor = $": actor, "target = $": target}
    return await fetch_page(sql, "SELECT * FROM audit_log", where, window, _entry)
