"""Reading, saving, deleting and restoring one definition at a time."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import ConfigDict, WithJsonSchema

from stepwell.authoring.checking import apart, findings_on
from stepwell.authoring.checks.replacing import replacements
from stepwell.authoring.saving import refusal, save_all
from stepwell.authoring.tokens import check_tokens
from stepwell.authoring.wiring import rewire
from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.drafts import propose_for_stored
from stepwell.core.definitions.kinds import MODELS
from stepwell.core.definitions.shown import has_own_id
from stepwell.core.errors import Conflict, Forbidden, Invalid, Problem
from stepwell.core.jsonvalue import Json, with_raw_members
from stepwell.core.view import ProblemView, View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.db.transactions import kept_alive
from stepwell.resources.accounts.service import require_an_administrator
from stepwell.resources.api_keys import store as api_keys
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import rights, store
from stepwell.resources.definitions.store import Stored
from stepwell.resources.hooks.service import HookView, hook_of
from stepwell.resources.timers.service import TimerView, state_of


class DefinitionView(View):
    """A stored definition. Its own keys, as `apply` takes them, stand beside these."""

    model_config = ConfigDict(extra="allow")

    id: Annotated[UUID | str, WithJsonSchema({"type": "string"})]
    """The id of the record, unless the definition is a provider with its own key `id`."""
    version: int
    """The save token. It changes whenever the definition does."""
    created_at: datetime
    updated_at: datetime
    deleted_at: datetime | None
    schedule: TimerView | None = None
    """The state of the schedule, on reading a definition that has one or that polls."""
    hook: HookView | None = None
    """The inbound trigger's hook, on reading an automation that you may edit."""

    @property
    def document(self) -> dict[str, Json]:
        """Return the definition alone, as `apply` takes it."""
        own_id = {} if isinstance(self.id, UUID) else {"id": self.id}
        return {**(self.model_extra or {}), **own_id}


class SavedView(DefinitionView):
    warnings: list[ProblemView]


class DemoData(View):
    demo_data: Json
    is_proposed: bool
    """Whether the data is only proposed, as the automation has none. A proposal is not stored."""


_SHOWN_BESIDE = {field.alias for field in SavedView.model_fields.values()} - {"version"}
_MODEL_NAMES = {model.resource_kind: model.__name__ for model in MODELS}


def _view(stored: Stored, spec: dict[str, Json] | None = None) -> DefinitionView:
    own = {key: value for key, value in vars(stored).items() if key in DefinitionView.model_fields}
    document = stored.document(spec)
    return DefinitionView.of(own | document, id=document.get("id") or stored.id)


async def _whole_view(
    backend: Backend, sql: Sql, caller: Principal, stored: Stored
) -> DefinitionView:
    view = _view(stored)
    view.schedule = await state_of(sql, stored)
    with suppress(Forbidden, Conflict):
        view.hook = await hook_of(backend, sql, caller, stored)
    return view


async def get(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, kind, name)
        return await _whole_view(backend, sql, caller, stored)


async def demo_data(backend: Backend, caller: Principal, name: str) -> DemoData:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.AUTOMATION, name)
    automation = stored.read_as(Automation)
    if (own := automation.trigger.demo_data) is not None:
        return DemoData(demo_data=own, is_proposed=False)
    proposal = await apart(backend, caller, len(stored.spec), propose_for_stored, stored.spec)
    return DemoData(demo_data=proposal, is_proposed=True)


async def put(
    backend: Backend,
    caller: Principal,
    kind: Kind,
    name: str,
    given: dict[str, Json],
    *,
    allow_data_loss: bool,
) -> SavedView:
    """Create or replace a definition. It takes a document as `get` gave it."""
    named = {"kind": _MODEL_NAMES[kind], "name": name}
    beside = _SHOWN_BESIDE - {"id"} if has_own_id(named | given) else _SHOWN_BESIDE
    document = named | {key: each for key, each in given.items() if key not in beside}
    async with changing(backend) as change:
        stored = await store.find(change.sql, kind, name)
        caller.require(Action.WRITE, stored.resource if stored else Resource(kind, name))
        for key, value in named.items():
            if document[key] != value:
                message = f'"{key}" must be "{value}", as in the address.'
                raise Invalid(message, [Problem((key,), message)])
        return await save_one(
            change, caller, document, needs_token=True, allow_data_loss=allow_data_loss
        )


async def save_one(
    change: Change,
    caller: Principal,
    document: dict[str, Json],
    *,
    needs_token: bool = False,
    allow_data_loss: bool = False,
) -> SavedView:
    """Save a definition as `apply` would, but locate its problems in the document itself."""
    defined = await replacements(change.sql)
    checked = await kept_alive(change.sql, findings_on(change.backend, caller, [document], defined))
    try:
        if not checked.is_valid:
            raise refusal(checked.problems)
        definitions = await checked.definitions(change.sql, caller)
        await store.lock(change.sql)
        await check_tokens(change.sql, caller, definitions, required=needs_token)
        [saved], warnings = await save_all(
            change, caller, definitions, allow_data_loss=allow_data_loss
        )
    except Invalid as error:
        raise Invalid(str(error), without_leading_keys(2, error.problems)) from None
    view = await _whole_view(change.backend, change.sql, caller, saved.new)
    shown = [ProblemView.at(each) for each in without_leading_keys(1, checked.problems + warnings)]
    return SavedView.of(dict(view), warnings=shown)


def without_leading_keys(keys: int, problems: Iterable[Problem]) -> list[Problem]:
    """Drop the first keys of each location, which lead to the document within its batch."""
    return [replace(each, location=each.location[keys:]) for each in problems]


async def list_of_kind(
    backend: Backend, caller: Principal, kind: Kind, window: Window, *, deleted: bool
) -> Page[DefinitionView]:
    async with backend.db.connection() as sql:
        only = await rights.permitted_ids(sql, caller, kind)
        page = await store.page(sql, kind, only, deleted, window, lambda stored: stored)
    specs = {
        stored.id: await backend.subprocesses.call(
            with_raw_members, stored.spec, key=caller.id, size=len(stored.spec)
        )
        for stored in page.items
    }
    return page.map(lambda stored: _view(stored, specs[stored.id]))


async def delete(backend: Backend, caller: Principal, kind: Kind, name: str) -> DefinitionView:
    """Delete a definition, which keeps its history and can be restored.

    An account's keys are revoked for good.
    """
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
        await require_an_administrator(sql, [stored])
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
