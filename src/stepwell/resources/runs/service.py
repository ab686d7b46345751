"""Reads and cancels runs."""

from uuid import UUID

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.errors import Conflict
from stepwell.core.status import Status
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import rights
from stepwell.resources.executions import reading
from stepwell.resources.executions.store import (
    RUNS,
    RUNS_WITH_TOTALS,
    of_definition,
)
from stepwell.resources.runs import closing, store, views
from stepwell.resources.runs.views import RunDefinition, RunSummary, RunView, StepView


async def get(backend: Backend, caller: Principal, id_: UUID, wait: float = 0) -> RunView:
    run = await reading.awaited(backend, RUNS_WITH_TOTALS, caller, id_, wait)
    async with backend.db.connection() as sql:
        return await views.run_view(sql, run)


async def definition_of(backend: Backend, caller: Principal, id_: UUID) -> RunDefinition:
    async with backend.db.connection() as sql:
        run = await reading.authorized(sql, RUNS, caller, Action.READ, id_)
        return RunDefinition(definition=(await store.automation_of(sql, run)).as_written())


async def list_steps(backend: Backend, caller: Principal, id_: UUID, path: str) -> Page[StepView]:
    async with backend.db.connection() as sql:
        run = await reading.authorized(sql, RUNS, caller, Action.READ, id_)
        return Page(items=await views.step_views(sql, run, path))


async def list_runs(
    backend: Backend,
    caller: Principal,
    window: Window,
    automation: str | None,
    agent: str | None,
    status: Status | None,
) -> Page[RunSummary]:
    where = RUNS.with_status(status)
    if agent is None:
        return await reading.history(
            backend, RUNS_WITH_TOTALS, caller, window, automation, where, RunSummary.of
        )
    async with backend.db.connection() as sql:
        stored = await rights.authorized(
            sql, caller, Action.READ, Kind.AGENT, agent, even_deleted=True
        )
        sees_all = caller.as_onlooker().may(Action.READ, Resource(Kind.AGENT, agent))
        own = of_definition(stored.id, initiator_id=None if sees_all else caller.id)
        page = await RUNS_WITH_TOTALS.history(sql, own | where, window)
    return page.map(RunSummary.of)


async def cancel(backend: Backend, caller: Principal, id_: UUID) -> RunView:
    """Cancel a run through its row, which works while Temporal is down. Twice is no error."""
    async with changing(backend) as change:
        sql = change.sql
        await reading.authorized(sql, RUNS, caller, Action.RUN, id_)
        if await closing.stop(change, id_, Status.CANCELLED):
            await audit.record(sql, caller.name, "run.cancelled", f"run/{id_}")
        elif (status := (await RUNS.get(sql, id_)).status) is not Status.CANCELLED:
            raise Conflict(f"The run has ended already, as {status}.")
    return await get(backend, caller, id_)
