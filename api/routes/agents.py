"""Routes that run an agent by itself, and that manage an automation's backlog."""

from typing import Annotated

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Admitted, Caller, Paging, Services, Starter, Wait
from stepwell.api.responses import answer, answer_start
from stepwell.core.base_definition import Name
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, is_input
from stepwell.resources.backlog import service as backlog
from stepwell.resources.backlog.service import BacklogPage, Cleared
from stepwell.resources.change import changing
from stepwell.resources.runs import accepting, service
from stepwell.resources.runs.views import RunView

router = router_for("Agents")
StepName = Annotated[
    str | None, Query(pattern=r"^[\w/-]+$", description="Its id, or `outer/inner` if it is nested.")
]


class AgentRequest(Model):
    input: Annotated[Json, is_input] = None
    """The agent is asked the input's `prompt`, and is given the rest as data."""


@router.post("/agents/{name}/runs", response_model=RunView, status_code=202)
async def start_agent(
    backend: Services,
    starter: Starter,
    name: Name,
    body: AgentRequest,
    admission: Admitted,
    wait: Wait = 0,
) -> Response:
    async with changing(backend) as change:
        run = await accepting.accept_for_agent(change, name, starter.start(body.input))
    await admission.aclose()
    return answer_start(await service.get(backend, starter.caller, run.id, wait))


@router.get("/automations/{name}/backlog", response_model=BacklogPage)
async def list_backlog(
    backend: Services, caller: Caller, name: Name, window: Paging, step: StepName = None
) -> Response:
    """List the items that `maxItems` has left for later runs."""
    return answer(await backlog.list_items(backend, caller, name, step, window))


@router.delete("/automations/{name}/backlog", response_model=Cleared)
async def clear_backlog(
    backend: Services, caller: Caller, name: Name, step: StepName = None
) -> Response:
    return answer(await backlog.clear(backend, caller, name, step))
