"""Reading history: rights, waiting, and the fields that runs and jobs share."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, Self, TypeVar
from uuid import UUID

import asyncpg

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.definitions.kinds import KINDS
from stepwell.core.errors import Forbidden, NotFound
from stepwell.core.status import Status
from stepwell.core.view import ErrorView, View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, fetch_page
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights
from stepwell.resources.executions.store import Executions

T = TypeVar("T")

OF_DEFINITIONS = "e.definition_id = ANY($)"


class CauseView(View):
    type: str
    id: UUID | None

    @classmethod
    def of_execution(cls, row: Mapping[str, Any] | Any) -> Self:
        return cls(type=row["cause_type"], id=row["cause_id"])


class ExecutionView(View):
    id: UUID
    status: Status
    error: ErrorView | None
    initiator: str | None
    """Who started it."""
    executor: str | None
    """Who it acts as."""
    cause: CauseView
    depth: int
    """How many executions are behind it in its chain of causes."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    workflow_id: str

    @classmethod
    def of(cls, row: Mapping[str, Any] | Any, **others: Any) -> Self:
        return super().of(row, cause=CauseView.of_execution(row), **others)


async def authorized(
    sql: Sql, kind: Executions, caller: Principal | None, action: Action, id_: UUID
) -> asyncpg.Record:
    """Rights to an execution are the rights to its subject. No caller means the system itself."""
    row = await kind.find(sql, id_)
    if row is None:
        raise NotFound(f"There is no {kind.noun} {id_}.")
    if caller:
        subject = Resource(Kind(row["subject_kind"]), row["subject"], row["subject_owner_id"])
        caller.require(action, subject)
        if subject.kind is Kind.AGENT:
            caller.as_onlooker().require(Action.READ, subject)
    return row


async def awaited(
    backend: Backend, kind: Executions, caller: Principal | None, id_: UUID, seconds: float
) -> asyncpg.Record:
    """The row once it is terminal, or as it is when the time is up or the API stops."""
    deadline = asyncio.get_running_loop().time() + seconds
    with backend.notifications.watch(id_) as ended:
        while True:
            ended.clear()
            async with backend.db.connection() as sql:
                row = await authorized(sql, kind, caller, Action.READ, id_)
            is_late = asyncio.get_running_loop().time() >= deadline
            if row["finished_at"] or is_late or backend.notifications.has_stopped:
                return row
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await ended.wait()


async def history(
    backend: Backend,
    kind: Executions,
    caller: Principal,
    window: Window,
    definition: str | None,
    where: Mapping[str, Any],
    view: Callable[[asyncpg.Record], T],
) -> Page[T]:
    async with backend.db.connection() as sql:
        if definition is None:
            scope = await scope_of(sql, kind, caller)
        else:
            stored = await rights.authorized(
                sql, caller, Action.READ, kind.subject_kind, definition, even_deleted=True
            )
            scope = {"e.definition_id = $": stored.id}
        return await fetch_page(
            sql, kind.select, {**scope, **where}, window, view, position="e.seq"
        )


async def scope_of(sql: Sql, kind: Executions, caller: Principal) -> dict[str, Any]:
    """A condition for the executions that the caller may read."""
    if kind.subject_kind in KINDS:
        return {OF_DEFINITIONS: await rights.permitted_ids(sql, caller, kind.subject_kind)}
    return name_scope(caller, kind.subject_kind, kind.subject, "e.initiator_id")


def name_scope(
    caller: Principal, kind: Kind, name_column: str, owner_column: str
) -> dict[str, Any]:
    """A condition for the rows that the caller may read, where names are too many to check each."""
    if caller.may_all(Action.READ, kind):
        return {}
    if not (patterns := caller.patterns(Action.READ, kind)):
        raise Forbidden(f'"{caller.name}" has no role or grant to read any {kind.noun}.')
    likes = [each.replace("_", r"\_").replace("*", "%").replace("?", "_") for each in patterns]
    return {f"({name_column} LIKE ANY($) OR {owner_column} = '{caller.id}')": likes}
