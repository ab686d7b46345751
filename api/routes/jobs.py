from typing import Annotated
from uuid import UUID

from fastapi import Depends, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services, Starter, Wait, window_of
from stepwell.api.responses import answer, answer_start
from stepwell.core import limits
from stepwell.core.definitions.base import Name
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, is_input
from stepwell.core.status import Status
from stepwell.db.paging import Page, Window
from stepwell.resources.jobs import service
from stepwell.resources.jobs.service import JobSummary, JobView
from stepwell.resources.jobs.store import LogLineView

router = router_for("Jobs")

LogPaging = Annotated[Window, Depends(window_of(1000, limits.LOG_LINES))]


class JobRequest(Model):
    input: Annotated[Json, is_input] = None


@router.post("/job-templates/{name}/jobs", response_model=JobView, status_code=202)
async def start_job(
    backend: Services, starter: Starter, name: Name, body: JobRequest, wait: Wait = 0
) -> Response:
    job = await service.start(backend, name, starter.start(body.input))
    return answer_start(await service.get(backend, starter.caller, job["id"], wait))


@router.get("/jobs", response_model=Page[JobSummary])
async def list_jobs(
    backend: Services,
    caller: Caller,
    window: Paging,
    template: Name | None = None,
    status: Status | None = None,
) -> Response:
    return answer(await service.list_jobs(backend, caller, window, template, status))


@router.get("/jobs/{id}", response_model=JobView)
async def get_job(backend: Services, caller: Caller, id: UUID, wait: Wait = 0) -> Response:
    return answer(await service.get(backend, caller, id, wait))


@router.get("/jobs/{id}/logs", response_model=Page[LogLineView])
async def list_job_logs(backend: Services, caller: Caller, id: UUID, window: LogPaging) -> Response:
    """Oldest first. To follow a running job, pass the last line's `number` as `cursor`."""
    return answer(await service.list_logs(backend, caller, id, window))


@router.post("/jobs/{id}/cancel", response_model=JobView)
async def cancel_job(backend: Services, caller: Caller, id: UUID) -> Response:
    return answer(await service.cancel(backend, caller, id))
