"""Routes through which an agent drafts an automation."""

from uuid import UUID

from fastapi import Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Admitted, Caller, Services, Starter, Wait
from stepwell.api.responses import answer, answer_start
from stepwell.authoring.designer import service
from stepwell.authoring.designer.service import DesignRequest, DesignView

router = router_for("Designer")


@router.post("/designs", response_model=DesignView, status_code=202)
async def start_design(
    backend: Services, starter: Starter, body: DesignRequest, admission: Admitted, wait: Wait = 0
) -> Response:
    """Have an agent draft an automation. It is billed to the caller, and nothing is saved."""
    id_ = await service.start(backend, body, starter.start(None))
    await admission.aclose()
    return answer_start(await service.get(backend, starter.caller, id_, wait))


@router.get("/designs/{id}", response_model=DesignView)
async def get_design(backend: Services, caller: Caller, id: UUID, wait: Wait = 0) -> Response:
    """Get a design. It is also a run, which has its transcript and can be cancelled."""
    return answer(await service.get(backend, caller, id, wait))
