"""Reads jobs, and acts on a selection of them."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.errors import Refusal, Unavailable
from stepwell.core.status import Status
from stepwell.core.view import ErrorView
from stepwell.db.paging import Page, Window
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights
from stepwell.resources.executions import reading
from stepwell.resources.executions.store import JOBS
from stepwell.resources.jobs import log_store, store
from stepwell.resources.jobs.actions import ACTIONS, ActionName
from stepwell.resources.jobs.views import ActionResult, JobSummary, JobView, LogLineView
from stepwell.resources.payloads.bounding import Payloads, bounded


async def get(backend: Backend, caller: Principal, id_: UUID, wait: float = 0) -> JobView:
    job = await reading.awaited(backend, JOBS, caller, id_, wait)
    sources = {"input": Payloads.one(job.input_id), "result": Payloads.one(job.result_id)}
    async with backend.db.connection() as sql:
        values = await bounded(sql, ("jobs", id_), sources, result="result")
    return JobView.of(job, **values.fields(*sources))


async def list_jobs(
    backend: Backend,
    caller: Principal,
    window: Window,
    *,
    template: str | None,
    status: Status | None,
    origin: str | None,
    since: datetime | None,
    until: datetime | None,
    root_id: UUID | None,
    parent_id: UUID | None,
    deleted: bool,
) -> Page[JobSummary]:
    where = store.matching(status, origin, since, until, root_id, parent_id, deleted=deleted)
    return await reading.history(backend, JOBS, caller, window, template, where, JobSummary.of)


async def list_logs(
    backend: Backend, caller: Principal, id_: UUID, window: Window
) -> Page[LogLineView]:
    async with backend.db.connection() as sql:
        await reading.authorized(sql, JOBS, caller, Action.READ, id_)
        return (await log_store.page(sql, id_, window)).map(LogLineView.of)


async def act_on_each(
    backend: Backend, caller: Principal, action: ActionName, ids: Sequence[UUID]
) -> Page[ActionResult]:
    """Take an action on each of these jobs. One that refuses does not stop the others."""
    async with backend.db.connection() as sql:
        await rights.permitted_ids(
            sql,
            caller,
            Kind.JOB_TEMPLATE,
            Action.WRITE if action in ("delete", "restore") else Action.RUN,
        )
        order = await JOBS.newest_first(sql, ids)
    results = {}
    # Cancel the newest first, or each job would hand its slot to the next one in the selection.
    for id_ in dict.fromkeys([*(order if action == "cancel" else reversed(order)), *ids]):
        try:
            acted_on = await ACTIONS[action](backend, caller, id_)
        except Unavailable:
            raise
        except Refusal as refusal:
            results[id_] = ActionResult(
                id=id_, error=ErrorView(code=refusal.code, message=str(refusal))
            )
        else:
            job = await reading.awaited(backend, JOBS, caller, acted_on, 0)
            results[id_] = ActionResult(id=id_, job=JobSummary.of(job))
    return Page(items=[results[id_] for id_ in ids])
