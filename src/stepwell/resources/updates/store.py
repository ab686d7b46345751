"""Looks up the owners and approvers that decide who may hear that a record has changed."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from stepwell.core.access import Kind, Resource
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.store import AnyExecutions


@dataclass(frozen=True)
class ApproversRow(Row):
    """The approvers of an approval, and the run that waits for it."""

    QUERY = "SELECT id, run_id, approver_ids FROM run_waits WHERE id = ANY($1)"

    id: UUID
    run_id: UUID
    approver_ids: list[UUID]


async def _resources(sql: Sql, query: str, ids: Collection[str]) -> dict[str, Resource]:
    rows = await sql.fetch(query, ids)
    return {str(id_): Resource(Kind(kind), name, owner_id) for id_, kind, name, owner_id in rows}


async def subjects(sql: Sql, kind: AnyExecutions, ids: Collection[str]) -> dict[str, Resource]:
    columns = "id, subject_kind, subject, subject_owner_id"
    return await _resources(sql, f"SELECT {columns} FROM ({kind.select}) e WHERE id = ANY($1)", ids)


async def definitions(sql: Sql, ids: Collection[str]) -> dict[str, Resource]:
    found = await Stored.all(sql, f"{Stored.QUERY} WHERE d.id = ANY($1)", ids)
    return {str(each.id): each.resource for each in found}


async def stored_files(sql: Sql, ids: Collection[str]) -> dict[str, Resource]:
    query = "SELECT id, 'storage', path, owner_id FROM storage_entries WHERE id = ANY($1)"
    return await _resources(sql, query, ids)


async def secrets(sql: Sql, names: Collection[str]) -> dict[str, Resource]:
    query = "SELECT name, 'secret', name, owner_id FROM secrets WHERE name = ANY($1)"
    return await _resources(sql, query, names)


async def approvals(sql: Sql, ids: Collection[str]) -> list[ApproversRow]:
    return await ApproversRow.all(sql, ApproversRow.QUERY, ids)


async def messages_to(sql: Sql, account_id: UUID, ids: Collection[str]) -> list[str]:
    query = "SELECT id::text FROM system_messages WHERE account_id = $1 AND id = ANY($2)"
    return [id_ for [id_] in await sql.fetch(query, account_id, ids)]
