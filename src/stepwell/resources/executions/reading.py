"""Reads executions of any kind: checks rights, waits for their end, and fills shared fields."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from typing import TypeVar
from uuid import UUID

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.definitions.kinds import KINDS
from stepwell.core.errors import Forbidden, NotFound
from stepwell.core.status import Status
from stepwell.core.view import ErrorView, View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights
from stepwell.resources.executions.rows import (
    ExecutionRow,
)
from stepwell.resources.executions.store import (
    OF_DEFINITIONS,
    AnyExecutions,
    Conditions,
    Executions,
    named_or_owned,
    of_definition,
)

T = TypeVar("T")
R = TypeVar("R", bound=ExecutionRow)


class CauseView(View):
    type: str
    id: UUID | None


class ExecutionView(View):
    id: UUID
    status: Status
    error: ErrorView | None
    initiator: str | None
    """The account that started the execution."""
    executor: str | None
    """The account that the execution acts as."""
    cause: CauseView
    depth: int
    """The number of executions behind this one in its chain of causes."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    workflow_id: str


def shared_fields(row: ExecutionRow) -> dict[str, object]:
    """Return those fields of an execution's view that differ from its row's columns."""
    return {
        "status": row.shown_status,
        "error": row.error and row.error.as_json(),
        "cause": CauseView(type=row.cause_type, id=row.cause_id),
    }


async def authorized(
    sql: Sql, kind: Executions[R], caller: Principal | None, action: Action, id_: UUID
) -> R:
    """Return the execution, if the caller has this right to its subject.

    No caller stands for the system itself. Raises Forbidden or NotFound.
    """
    row = await kind.find(sql, id_)
    if row is None:
        raise NotFound(f"There is no {kind.noun} {id_}.")
    if caller:
        subject = Resource(row.subject_kind, row.subject, row.subject_owner_id)
        caller.require(action, subject)
        if subject.kind is Kind.AGENT:
            caller.as_onlooker().require(Action.READ, subject)
    return row


async def awaited(
    backend: Backend,
    kind: Executions[R],
    caller: Principal | None,
    id_: UUID,
    seconds: float,
    start: Callable[[], Awaitable[None]] | None = None,
) -> R:
    """Return the row once it has ended, or as it is when the time is up or the API stops.

    One that waits for `start` to give it a workflow has not ended yet, which saves reading it.
    """
    deadline = asyncio.get_running_loop().time() + seconds
    with backend.notifications.watch(id_) as ended:
        if start:
            await start()
            if not backend.notifications.has_stopped:
                await _wait_for(ended, deadline)
        while True:
            ended.clear()
            async with backend.db.connection() as sql:
                row = await authorized(sql, kind, caller, Action.READ, id_)
            is_late = asyncio.get_running_loop().time() >= deadline
            if row.finished_at or is_late or backend.notifications.has_stopped:
                return row
            await _wait_for(ended, deadline)


async def _wait_for(event: asyncio.Event, deadline: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            await event.wait()


async def history(
    backend: Backend,
    kind: Executions[R],
    caller: Principal,
    window: Window,
    definition: str | None,
    where: Conditions,
    view: Callable[[R], T],
) -> Page[T]:
    """List the executions that the caller may read, of all definitions or of the named one."""
    async with backend.db.connection() as sql:
        if definition is None:
            scope = await scope_of(sql, kind, caller)
        else:
            stored = await rights.authorized(
                sql, caller, Action.READ, kind.subject_kind, definition, even_deleted=True
            )
            scope = of_definition(stored.id)
        page = await kind.history(sql, scope | where, window)
    return page.map(view)


async def scope_of(sql: Sql, kind: AnyExecutions, caller: Principal) -> Conditions:
    """Return a condition for the executions that the caller may read."""
    if kind.subject_kind in KINDS:
        return {OF_DEFINITIONS: await rights.permitted_ids(sql, caller, kind.subject_kind)}
    return name_scope(caller, kind.subject_kind, kind.subject, "e.initiator_id")


def name_scope(caller: Principal, kind: Kind, name_column: str, owner_column: str) -> Conditions:
    """Return a condition for the rows that the caller may read, from the patterns it is granted."""
    if caller.may_all(Action.READ, kind):
        return {}
    if not (patterns := caller.patterns(Action.READ, kind)):
        raise Forbidden(f'"{caller.name}" has no role or grant to read any {kind.noun}.')
    return named_or_owned(name_column, patterns, owner_column, caller.id)
