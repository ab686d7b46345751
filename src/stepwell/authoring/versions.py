"""Saving, reading, naming, validating and restoring the versions of an automation."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime

from stepwell.authoring.checks import versions as checks
from stepwell.authoring.definitions import SavedView, save_one
from stepwell.authoring.tokens import require_fresh
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Conflict, Invalid, NotFound
from stepwell.core.jsonvalue import Json
from stepwell.core.view import ProblemView, View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.versions import store
from stepwell.resources.versions.saving import point_alias, save_version
from stepwell.resources.versions.store import Revision


class VersionSummary(View):
    number: int
    aliases: list[str]
    is_active: bool
    """Whether runs use this version."""
    note: Json
    saved_by: str
    created_at: datetime


class AutomationVersion(VersionSummary):
    definition: Json


class Validation(View):
    number: int | None
    """The version's number, or null for the draft."""
    is_valid: bool
    problems: list[ProblemView]


async def save(
    backend: Backend,
    caller: Principal,
    name: str,
    note: str | None,
    alias: str | None,
    token: int | None,
) -> VersionSummary:
    async with _editing(backend, caller, name) as (change, stored):
        require_fresh(stored.resource, stored, token)
        number = await save_version(change.sql, caller, stored, note)
        if alias:
            await _move(change.sql, caller, stored, alias, number)
        return await _summary(change.sql, stored, number)


async def list_versions(
    backend: Backend, caller: Principal, name: str, window: Window
) -> Page[VersionSummary]:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.AUTOMATION, name)
        return await _page(sql, stored, window)


async def get(
    backend: Backend, caller: Principal, name: str, which: int | str
) -> AutomationVersion:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.AUTOMATION, name)
        number, revision = await _saved(sql, stored, which)
        summary = await _summary(sql, stored, number)
    return AutomationVersion.of(dict(summary), definition=_document(revision))


async def validate(backend: Backend, caller: Principal, name: str, which: int | str) -> Validation:
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.AUTOMATION, name)
        revision = await store.revision_of(sql, stored, which)
        problems = await checks.problems_now(sql, stored, revision)
    return Validation(
        number=revision.number,
        is_valid=all(each.is_warning for each in problems),
        problems=[ProblemView.at(each) for each in problems],
    )


async def restore(
    backend: Backend, caller: Principal, name: str, which: int | str, token: int | None
) -> SavedView:
    """Make a saved version the draft.

    Which version runs, and as whom, is no part of a version, and stays as it is.
    """
    async with _editing(backend, caller, name) as (change, stored):
        number, revision = await _saved(change.sql, stored, which)
        kept = {key: each for key, each in stored.document().items() if key == "activeVersion"}
        saved = await save_one(change, caller, {**_document(revision), **kept, "version": token})
        await audit.record(
            change.sql, caller.name, "version.restored", stored.resource, number=number
        )
        return saved


async def set_alias(
    backend: Backend, caller: Principal, name: str, alias: str, to: int | str
) -> VersionSummary:
    async with _editing(backend, caller, name) as (change, stored):
        number, _ = await _saved(change.sql, stored, to)
        await _move(change.sql, caller, stored, alias, number)
        return await _summary(change.sql, stored, number)


async def remove_alias(
    backend: Backend, caller: Principal, name: str, alias: str
) -> VersionSummary:
    async with _editing(backend, caller, name) as (change, stored):
        sql = change.sql
        if stored.read_as(Automation).active_version == alias:
            raise Conflict(f'"{alias}" is the activeVersion of "{name}". Change that first.')
        if not (number := await store.remove_alias(sql, stored.id, alias)):
            raise NotFound(await store.explain_missing(sql, stored, alias))
        await audit.record(
            sql, caller.name, "alias.removed", stored.resource, alias=alias, was=number
        )
        return await _summary(sql, stored, number)


@asynccontextmanager
async def _editing(
    backend: Backend, caller: Principal, name: str
) -> AsyncIterator[tuple[Change, Stored]]:
    async with changing(backend) as change:
        await definitions.lock(change.sql)
        stored = await rights.authorized(change.sql, caller, Action.WRITE, Kind.AUTOMATION, name)
        await rights.require_acting_as(change.sql, caller, stored)
        yield change, stored


async def _move(sql: Sql, caller: Principal, stored: Stored, alias: str, number: int) -> None:
    await point_alias(sql, caller, stored, alias, number)
    is_active = stored.read_as(Automation).active_version == alias
    if is_active and (problems := await checks.version_problems(sql, stored, is_new=True)):
        message = f'Runs take "{alias}", and {problems[0].message}'
        raise Invalid(message, [replace(each, location=()) for each in problems])


async def _saved(sql: Sql, stored: Stored, which: int | str) -> tuple[int, Revision]:
    revision = await store.revision_of(sql, stored, which)
    if revision.number is None:
        raise NotFound("The draft is not a saved version. Name one by its number or an alias.")
    return revision.number, revision


def _document(revision: Revision) -> dict[str, Json]:
    return {key: each for key, each in json.loads(revision.spec).items() if key != "activeVersion"}


async def _page(sql: Sql, stored: Stored, window: Window) -> Page[VersionSummary]:
    active = stored.read_as(Automation).active_version
    page = await store.page(sql, stored.id, window)
    return page.map(
        lambda row: VersionSummary.of(row, is_active=active in (row.number, *row.aliases))
    )


async def _summary(sql: Sql, stored: Stored, number: int) -> VersionSummary:
    return (await _page(sql, stored, Window(number + 1, 1))).items[0]
