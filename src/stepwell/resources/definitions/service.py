"""Reading, deleting and restoring definitions."""

from contextlib import suppress
from datetime import datetime
from uuid import UUID

from pydantic import ConfigDict

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.base import BaseDefinition
from stepwell.core.errors import Conflict, Forbidden
from stepwell.core.view import View
from stepwell.db.paging import Page, Window
from stepwell.resources.api_keys import store as api_keys
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights, store
from stepwell.resources.definitions.saving import save_all
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.change import changing
from stepwell.resources.hooks.service import HookView, hook_of
from stepwell.resources.timers.service import TimerView, state_of
from stepwell.resources.triggers.wiring import rewire


class DefinitionView(View):
    """The definition's own keys, as `apply` takes them, stand beside these."""

    model_config = ConfigDict(extra="allow")

    id: UUID
    version: int
    """It changes whenever the definition does."""
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
    schedule: TimerView | None = None
    """On reading one that has a schedule, or polls."""
    hook: HookView | None = None
    """On reading an automation with an inbound trigger, for those who may edit it."""


def _view(stored: Stored) -> DefinitionView:
    own = {key: value for key, value in vars(stored).items() if key in DefinitionView.model_fields}
    return DefinitionView.of(own, **stored.document())


async def get(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, kind, name)
        view = _view(stored)
        view.schedule = await state_of(sql, stored)
        with suppress(Forbidden, Conflict):
            view.hook = await hook_of(backend, sql, caller, stored)
    return view


async def list_of_kind(
    backend: Backend, caller: Principal, kind: Kind, window: Window, *, deleted: bool
) -> Page[DefinitionView]:
    async with backend.db.connection() as sql:
        only = await rights.permitted_ids(sql, caller, kind)
        return await store.page(sql, kind, only, deleted, window, _view)


async def delete(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    """Its history stays, and it can be restored. An account's keys are revoked for good."""
    async with changing(backend) as change:
        sql = change.sql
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
        deleted = await store.get(sql, stored.id)
        await rewire(change, deleted, "deleted")
        return _view(deleted)


async def restore(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    async with changing(backend) as change:
        sql = change.sql
        await store.lock(sql)
        stored = await rights.authorized(sql, caller, Action.WRITE, kind, name, even_deleted=True)
        [restored], _ = await save_all(change, caller, [stored.read_as(BaseDefinition)])
        return _view(restored.new)
