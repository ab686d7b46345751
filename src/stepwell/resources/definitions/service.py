"""Reading, deleting and restoring definitions."""

from datetime import datetime
from uuid import UUID

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.base import BaseDefinition
from stepwell.core.errors import Conflict
from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.paging import Page, Window
from stepwell.resources.api_keys import store as api_keys
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights, store
from stepwell.resources.definitions.saving import save_all
from stepwell.resources.definitions.store import Stored


class DefinitionView(View):
    id: UUID
    name: str
    owner: str
    version: int
    """It changes whenever the definition does."""
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
    definition: Json
    """The document, as `apply` takes it."""


def _view(stored: Stored) -> DefinitionView:
    return DefinitionView.of(vars(stored), definition=stored.document())


async def get(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    async with backend.db.connection() as sql:
        return _view(await rights.authorized(sql, caller, Action.READ, kind, name))


async def list_of_kind(
    backend: Backend, caller: Principal, kind: Kind, window: Window, *, deleted: bool
) -> Page[DefinitionView]:
    async with backend.db.connection() as sql:
        only = await rights.permitted_ids(sql, caller, kind)
        return await store.page(sql, kind, only, deleted, window, _view)


async def delete(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    """Its history stays, and it can be restored. An account's keys are revoked for good."""
    async with backend.db.transaction() as sql:
        await store.lock(sql)
        stored = await rights.authorized(sql, caller, Action.WRITE, kind, name)
        await rights.require_acting_as(sql, caller, stored)
        if stored.id == caller.id or (kind.is_account and name == DEFAULT_JOB_ACCOUNT):
            raise Conflict(
                f'"{name}" is your own account or a built-in one, and cannot be deleted.'
            )
        await store.mark_deleted(sql, stored.id)
        await api_keys.revoke_all(sql, stored.id)
        await audit.record(sql, caller.name, "definition.deleted", stored.resource)
        return _view(await store.get(sql, stored.id))


async def restore(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    async with backend.db.transaction() as sql:
        await store.lock(sql)
        stored = await rights.authorized(sql, caller, Action.WRITE, kind, name, even_deleted=True)
        [restored], _ = await save_all(sql, caller, [stored.read_as(BaseDefinition)])
        return _view(restored.new)
