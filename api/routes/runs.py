"""Routes that start, list, cancel and retry runs."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Admitted, Caller, Paging, Portioning, Services, Starter, Wait
from stepwell.api.responses import answer, answer_start
from stepwell.api.routes.payloads import WholeRecord, answer_record
from stepwell.core.base_definition import Name
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, is_input
from stepwell.core.status import Status
from stepwell.core.versions import VersionName
from stepwell.db.paging import Page
from stepwell.resources.runs import accepting, service
from stepwell.resources.runs.retrying import RetryRequest, retry
from stepwell.resources.runs.views import RunDefinition, RunSummary, RunView, StepView

router = router_for("Runs")


class RunRequest(Model):
    input: Annotated[Json, is_input] = None
    """The input: an object is one item, and a list is the items. The default is the demo data."""
    version: VersionName | None = None
    """A saved version or `draft`, instead of the active one. It needs the right to edit."""


@router.post("/automations/{name}/runs", response_model=RunView, status_code=202)
async def start_run(
    backend: Services,
    starter: Starter,
    name: Name,
    body: RunRequest,
    admission: Admitted,
    wait: Wait = 0,
    whole: WholeRecord = False,
) -> Response:
    run = await accepting.start(backend, name, starter.start(body.input), body.version)
    await admission.aclose()
    record = await service.get(backend, starter.caller, run.id, wait)
    return answer_record(backend, record, whole=whole, is_start=True)


@router.get("/runs", response_model=Page[RunSummary])
async def list_runs(
    backend: Services,
    caller: Caller,
    window: Paging,
    automation: Name | None = None,
    agent: Name | None = None,
    status: Status | None = None,
) -> Response:
    return answer(await service.list_runs(backend, caller, window, automation, agent, status))


@router.get("/runs/{id}", response_model=RunView)
async def get_run(
    backend: Services, caller: Caller, id: UUID, wait: Wait = 0, whole: WholeRecord = False
) -> Response:
    return answer_record(backend, await service.get(backend, caller, id, wait), whole=whole)


@router.get("/runs/{id}/definition", response_model=RunDefinition)
async def get_run_definition(backend: Services, caller: Caller, id: UUID) -> Response:
    """Get the automation as this run ran it."""
    return answer(await service.definition_of(backend, caller, id))


@router.get("/runs/{id}/steps", response_model=Page[StepView])
async def list_steps(
    backend: Services,
    caller: Caller,
    id: UUID,
    portion: Portioning,
    path: Annotated[str, Query(pattern=r"^[\w/-]*$")] = "",
) -> Response:
    """List the steps of one item or pass. `path=each/3` is item 3 of the step `each`."""
    return answer(portion.of(await service.list_steps(backend, caller, id, path)))


@router.post("/runs/{id}/cancel", response_model=RunView)
async def cancel_run(backend: Services, caller: Caller, id: UUID) -> Response:
    return answer(await service.cancel(backend, caller, id))


@router.post("/runs/{id}/retry", response_model=RunView, status_code=202)
async def retry_run(
    backend: Services, starter: Starter, id: UUID, body: RetryRequest, wait: Wait = 0
) -> Response:
    """Start a new run with the same input, reusing all but the chosen step and what follows it."""
    run = await retry(backend, id, body, starter.start(None))
    return answer_start(await service.get(backend, starter.caller, run.id, wait))
