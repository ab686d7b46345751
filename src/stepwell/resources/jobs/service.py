"""Starting, reading and cancelling jobs."""

from uuid import UUID

import asyncpg
from pydantic import Field

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db.paging import Page, Window
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import rights
from stepwell.resources.executions import reading, starting
from stepwell.resources.executions.cancelling import cancel_execution
from stepwell.resources.executions.reading import ExecutionView
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import JOBS
from stepwell.resources.jobs import store
from stepwell.resources.jobs.store import LogLineView
from stepwell.resources.payloads.store import Shown


class JobSummary(ExecutionView):
    template: str = Field(validation_alias="definition")
    component_version: int | None


class JobView(JobSummary):
    input: Json
    result: Json


async def start(backend: Backend, name: str, request: Start) -> asyncpg.Record:
    async with backend.db.transaction() as sql:
        stored = await rights.authorized(sql, request.caller, Action.RUN, Kind.JOB_TEMPLATE, name)
        if stored.read_as(JobTemplate).principal.mode == "caller" and not request.caller:
            raise Invalid(f'The job template "{name}" runs as its caller. Start it over the API.')
        job = await starting.accept(backend, sql, JOBS, stored, request, request.input)
    await starting.dispatch(backend, JOBS, job)
    return job


async def get(backend: Backend, caller: Principal, id_: UUID, wait: float = 0) -> JobView:
    job = await reading.awaited(backend, JOBS, caller, id_, wait)
    async with backend.db.connection() as sql:
        shown = await Shown.load(sql, [job["input_id"], job["result_id"]])
    return JobView.of(job, input=shown.value(job["input_id"]), result=shown.value(job["result_id"]))


async def list_jobs(
    backend: Backend, caller: Principal, window: Window, template: str | None, status: Status | None
) -> Page[JobSummary]:
    where = {"e.status = $": status}
    return await reading.history(backend, JOBS, caller, window, template, where, JobSummary.of)


async def list_logs(
    backend: Backend, caller: Principal, id_: UUID, window: Window
) -> Page[LogLineView]:
    async with backend.db.connection() as sql:
        await reading.authorized(sql, JOBS, caller, Action.READ, id_)
        return await store.log_page(sql, id_, window)


async def cancel(backend: Backend, caller: Principal, id_: UUID) -> JobView:
    await cancel_execution(backend, JOBS, JOBS.close_if_open, caller, id_)
    return await get(backend, caller, id_)
