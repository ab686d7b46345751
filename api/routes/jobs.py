"""Routes that start, list and act on jobs."""

from typing import Annotated
from uuid import UUID

from fastapi import Depends, Query, Response
from pydantic import Field

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Admitted, Caller, Paging, Services, Starter, Wait, window_of
from stepwell.api.responses import answer, answer_start
from stepwell.api.routes.payloads import WholeRecord, answer_record
from stepwell.core import limits
from stepwell.core.base_definition import Name
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, Time, is_input
from stepwell.core.status import Status
from stepwell.db.paging import Page, Window
from stepwell.resources.jobs import accepting, actions, service
from stepwell.resources.jobs.views import ActionResult, JobSummary, JobView, LogLineView

router = router_for("Jobs")

LogPaging = Annotated[Window, Depends(window_of(1000, limits.LOG_LINES))]

CANCEL_WAIT_SECONDS = 3
"""A cancel waits this long for the job's processes to go, unless it is asked otherwise."""


class RetryRequest(Model):
    input: Annotated[Json, is_input] = None
    """The default is the failed job's input. A hidden input must be given again."""


class JobRequest(Model):
    input: Annotated[Json, is_input] = None
    scheduled_for: Time | None = None
    """When the job is due, up to 30 days ahead."""
    start_by: Time | None = None
    """A job that has not started by this time is EXPIRED."""


class BulkRequest(Model):
    action: actions.ActionName
    ids: list[Annotated[UUID, Field(strict=False)]] = Field(
        min_length=1, max_length=limits.SELECTION
    )


@router.post("/job-templates/{name}/jobs", response_model=JobView, status_code=202)
async def start_job(
    backend: Services,
    starter: Starter,
    name: Name,
    body: JobRequest,
    admission: Admitted,
    wait: Wait = 0,
    whole: WholeRecord = False,
) -> Response:
    timing = accepting.Timing(body.scheduled_for, body.start_by)
    job = await accepting.start(backend, name, starter.start(body.input), timing)
    await admission.aclose()
    record = await service.get(backend, starter.caller, job.id, wait)
    return answer_record(backend, record, whole=whole, is_start=True)


@router.get("/jobs", response_model=Page[JobSummary])
async def list_jobs(
    backend: Services,
    caller: Caller,
    window: Paging,
    template: Name | None = None,
    status: Status | None = None,
    origin: Annotated[str | None, Query(pattern="^[a-z-]+$")] = None,
    since: Time | None = None,
    until: Time | None = None,
    root_id: Annotated[UUID | None, Query(alias="rootId")] = None,
    parent_id: Annotated[UUID | None, Query(alias="parentId")] = None,
    deleted: bool = False,
) -> Response:
    """List jobs, newest first. `since` and `until` refer to when a job was accepted."""
    return answer(
        await service.list_jobs(
            backend,
            caller,
            window,
            template=template,
            status=status,
            origin=origin,
            since=since,
            until=until,
            root_id=root_id,
            parent_id=parent_id,
            deleted=deleted,
        )
    )


@router.post("/jobs/bulk", response_model=Page[ActionResult])
async def act_on_jobs(backend: Services, caller: Caller, body: BulkRequest) -> Response:
    """Apply one action to several jobs, and give a result for each."""
    return answer(await service.act_on_each(backend, caller, body.action, body.ids))


@router.get("/jobs/{id}", response_model=JobView)
async def get_job(
    backend: Services, caller: Caller, id: UUID, wait: Wait = 0, whole: WholeRecord = False
) -> Response:
    return answer_record(backend, await service.get(backend, caller, id, wait), whole=whole)


@router.get("/jobs/{id}/logs", response_model=Page[LogLineView])
async def list_job_logs(backend: Services, caller: Caller, id: UUID, window: LogPaging) -> Response:
    """List a job's log, oldest first. To follow it, pass the last line's `number` as `cursor`."""
    return answer(await service.list_logs(backend, caller, id, window))


@router.post("/jobs/{id}/retry", response_model=JobView, status_code=202)
async def retry_job(
    backend: Services,
    caller: Caller,
    id: UUID,
    body: RetryRequest,
    admission: Admitted,
    wait: Wait = 0,
) -> Response:
    """Retry a failed job, and answer with the new attempt."""
    child_id = await actions.retry(backend, caller, id, body.input)
    await admission.aclose()
    return answer_start(await service.get(backend, caller, child_id, wait))


@router.post("/jobs/{id}/run-now", response_model=JobView)
async def run_job_now(backend: Services, caller: Caller, id: UUID, wait: Wait = 0) -> Response:
    return answer(
        await service.get(backend, caller, await actions.run_now(backend, caller, id), wait)
    )


@router.post("/jobs/{id}/cancel", response_model=JobView)
async def cancel_job(
    backend: Services, caller: Caller, id: UUID, wait: Wait = CANCEL_WAIT_SECONDS
) -> Response:
    """Cancel a job, or a failed job's retry. A running job is CANCELLED once its processes end."""
    return answer(
        await service.get(backend, caller, await actions.cancel(backend, caller, id), wait)
    )


@router.delete("/jobs/{id}", response_model=JobView)
async def delete_job(backend: Services, caller: Caller, id: UUID) -> Response:
    """Take a job out of lists. Nothing else about it changes."""
    return answer(await service.get(backend, caller, await actions.delete(backend, caller, id)))


@router.post("/jobs/{id}/restore", response_model=JobView)
async def restore_job(backend: Services, caller: Caller, id: UUID) -> Response:
    return answer(await service.get(backend, caller, await actions.restore(backend, caller, id)))
