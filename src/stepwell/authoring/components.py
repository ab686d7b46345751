"""Listing and activating the versions of a component."""

from datetime import datetime

from stepwell.authoring.saving import save_all
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.component import Component
from stepwell.core.errors import NotFound
from stepwell.core.view import View
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.components import store
from stepwell.resources.definitions import rights
from stepwell.resources.definitions import store as definitions


class VersionView(View):
    number: int
    is_active: bool
    created_at: datetime
    source: str


async def list_versions(
    backend: Backend, caller: Principal, name: str, window: Window
) -> Page[VersionView]:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.COMPONENT, name)
        return (await store.page(sql, stored.id, window)).map(VersionView.of)


async def activate(backend: Backend, caller: Principal, name: str, number: int) -> VersionView:
    """Make a version the active one, and put its source into the component's definition."""
    async with changing(backend) as change:
        sql = change.sql
        await definitions.lock(sql)
        stored = await rights.authorized(sql, caller, Action.WRITE, Kind.COMPONENT, name)
        await rights.require_acting_as(sql, caller, stored)
        if not (version := await store.version(sql, stored.id, number)):
            raise NotFound(f'The component "{name}" has no version {number}.')
        await store.activate(sql, stored.id, number)
        await save_all(
            change,
            caller,
            [stored.read_as(Component).model_copy(update={"source": version.source})],
        )
        await audit.record(sql, caller.name, "component.activated", stored.resource, version=number)
        return VersionView.of((await store.page(sql, stored.id, Window(number + 1, 1))).items[0])
