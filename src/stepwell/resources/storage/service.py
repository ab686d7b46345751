"""Reads the files in storage."""

from datetime import UTC, datetime
from typing import Any, Self
from uuid import UUID

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.errors import NotFound
from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.backend import Backend
from stepwell.resources.executions.reading import CauseView, name_scope
from stepwell.resources.storage import store
from stepwell.resources.storage.store import EntryRow


class EntryView(View):
    """One version of a file."""

    id: UUID
    path: str
    version: int
    size: int
    sha256: str
    mime_type: str
    metadata: Json
    statistics: Json
    """The statistics of the file's text, or null until they have been counted."""
    owner: str
    cause: CauseView
    """The request or execution that wrote this version."""
    created_at: datetime
    expires_at: datetime | None
    deleted_at: datetime | None

    @classmethod
    def of(cls, row: EntryRow, **others: Any) -> Self:
        return super().of(row, cause=CauseView(type=row.cause_type, id=row.cause_id), **others)


async def authorized(
    sql: Sql,
    caller: Principal,
    action: Action,
    where: UUID | str,
    version: int | None = None,
    *,
    even_deleted: bool = False,
) -> EntryRow:
    """Find an entry by its id or its path, if the caller has this right to it."""
    entry = await (store.find(sql, where) if isinstance(where, UUID) else store.find_at(sql, where))
    if entry or isinstance(where, str):
        caller.require(action, store.resource(entry.path if entry else str(where), entry))
    is_expired = entry and entry.expires_at and entry.expires_at <= datetime.now(UTC)
    if not entry or is_expired or (entry.deleted_at and not even_deleted):
        raise NotFound(f"There is no file {where}.")
    if version is not None and not (entry := await store.find(sql, entry.id, version)):
        raise NotFound(f"The file has no version {version}.")
    return entry


async def find(
    backend: Backend, caller: Principal, where: UUID | str, version: int | None = None
) -> EntryRow:
    async with backend.db.connection() as sql:
        return await authorized(sql, caller, Action.READ, where, version)


async def list_entries(
    backend: Backend,
    caller: Principal,
    window: Window,
    prefix: str | None,
    cause_id: UUID | None = None,
    deleted: bool = False,
) -> Page[EntryView]:
    """List the latest version of each file, or the versions that one execution wrote."""
    scope = name_scope(caller, Kind.STORAGE, "e.path", "e.owner_id")
    async with backend.db.connection() as sql:
        return (await store.page(sql, scope, window, prefix, cause_id, deleted)).map(EntryView.of)


async def list_versions(
    backend: Backend, caller: Principal, id_: UUID, window: Window
) -> Page[EntryView]:
    async with backend.db.connection() as sql:
        await authorized(sql, caller, Action.READ, id_)
        return (await store.versions(sql, id_, window)).map(EntryView.of)
