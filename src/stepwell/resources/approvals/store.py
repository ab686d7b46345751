"""Stores approvals, which are the waits of steps for a person's decision."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

_SELECT = """
    SELECT w.id, w.seq, w.run_id, w.address, w.approver_ids, w.request, w.decision,
        w.created_at, w.expires_at, w.ended_at, d.name AS automation,
        ARRAY(SELECT name FROM definitions WHERE id = ANY(w.approver_ids) ORDER BY name)
            AS approvers
    FROM run_waits w JOIN runs r ON r.id = w.run_id JOIN definitions d ON d.id = r.definition_id
"""
_IS_OPEN = "w.kind = 'approval' AND w.ended_at IS NULL AND (w.expires_at <= now()) IS NOT TRUE"


@dataclass(frozen=True)
class ApprovalRow(Row):
    QUERY = _SELECT

    id: UUID
    seq: int
    run_id: UUID
    address: str
    approver_ids: list[UUID]
    request: str
    """The message to the approvers."""
    decision: Json
    created_at: datetime
    expires_at: datetime | None
    ended_at: datetime | None
    automation: str
    approvers: list[str]


async def find(sql: Sql, id_: UUID) -> ApprovalRow | None:
    return await ApprovalRow.first(sql, f"{_SELECT} WHERE w.id = $1 AND w.kind = 'approval'", id_)


async def open_for(sql: Sql, approver_id: UUID, window: Window) -> Page[ApprovalRow]:
    where = {f"{_IS_OPEN} AND $ = ANY(w.approver_ids)": approver_id}
    return await page_of(sql, ApprovalRow, where, window, position="w.seq", newest_first=False)


async def decide_if_open(sql: Sql, id_: UUID, decision: Json) -> bool:
    query = f"""
        UPDATE run_waits w SET decision = $2, ended_at = now()
        WHERE id = $1 AND {_IS_OPEN} RETURNING 1
    """
    return bool(await sql.fetch(query, id_, decision))
