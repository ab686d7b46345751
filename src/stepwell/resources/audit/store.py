"""Stores the audit log. An entry is written in the transaction of the change that it records."""

from dataclasses import dataclass
from datetime import datetime

from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row


@dataclass(frozen=True)
class AuditRow(Row):
    """One entry of the audit log."""

    QUERY = "SELECT seq, at, actor, action, target, detail FROM audit_log"

    seq: int
    at: datetime
    actor: str
    action: str
    target: str
    detail: dict[str, Json]


async def record(sql: Sql, actor: str, action: str, target: object, **detail: Json) -> None:
    await sql.execute(
        "INSERT INTO audit_log (actor, action, target, detail) VALUES ($1, $2, $3, $4)",
        actor,
        action,
        str(target),
        detail,
    )


async def page(sql: Sql, window: Window, actor: str | None, target: str | None) -> Page[AuditRow]:
    where = {"actor = $": actor, "target = $": target}
    return await page_of(sql, AuditRow, where, window)
