"""Reading files."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Self
from uuid import UUID

import asyncpg

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.errors import NotFound
from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, fetch_page
from stepwell.resources.backend import Backend
from stepwell.resources.executions.reading import CauseView, name_scope
from stepwell.resources.storage import store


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
    """Null until they have been counted."""
    owner: str
    cause: CauseView
    """What wrote this version."""
    created_at: datetime
    expires_at: datetime | None
    deleted_at: datetime | None

    @classmethod
    def of(cls, row: Mapping[str, Any] | Any, **others: Any) -> Self:
        return super().of(row, cause=CauseView.of_execution(row), **others)


async def authorized(
    sql: Sql,
    caller: Principal,
    action: Action,
    where: UUID | str,
    version: int | None = None,
    *,
    even_deleted: bool = False,
) -> asyncpg.Record:
    """An entry by its id or its path."""
    entry = await (store.find(sql, where) if isinstance(where, UUID) else store.find_at(sql, where))
    if entry or isinstance(where, str):
        caller.require(action, store.resource(entry["path"] if entry else str(where), entry))
    is_expired = entry and entry["expires_at"] and entry["expires_at"] <= datetime.now(UTC)
    if not entry or is_expired or (entry["deleted_at"] and not even_deleted):
        raise NotFound(f"There is no file {where}.")
    if version is not None and not (entry := await store.find(sql, entry["id"], version)):
        raise NotFound(f"The file has no version {version}.")
    return entry


async def find(
    backend: Backend, caller: Principal, where: UUID | str, version: int | None = None
) -> asyncpg.Record:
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
    """The latest version of each. With `cause_id`, the versions that one execution wrote."""
    where = {
        **name_scope(caller, Kind.STORAGE, "e.path", "e.owner_id"),
        "e.path ^@ $": prefix,
        "v.cause_id = $": cause_id,
        f"({store.IS_LATEST}) = $": None if cause_id else True,
        "(e.deleted_at IS NOT NULL) = $": deleted,
    }
    async with backend.db.connection() as sql:
        return await fetch_page(sql, store.SELECT, where, window, EntryView.of, position="e.seq")


async def list_versions(
    backend: Backend, caller: Principal, id_: UUID, window: Window
) -> Page[EntryView]:
    async with backend.db.connection() as sql:
        await authorized(sql, caller, Action.READ, id_)
        select = f"SELECT * FROM ({store.SELECT}) AS each"
        return await fetch_page(
            sql, select, {"id = $": id_}, window, EntryView.of, position="version"
        )
