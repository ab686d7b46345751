"""Routes that list and resolve incidents."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services, Starter
from stepwell.api.responses import answer
from stepwell.db.paging import Page
from stepwell.resources.incidents import service
from stepwell.resources.incidents.views import IncidentView

router = router_for("Incidents")


@router.get("/incidents", response_model=Page[IncidentView])
async def list_incidents(
    backend: Services,
    caller: Caller,
    window: Paging,
    is_open: Annotated[bool | None, Query(alias="open")] = None,
    name: Annotated[str | None, Query(pattern=r"^[\w.:-]+$")] = None,
) -> Response:
    """List what has failed unattended, among the definitions that the caller may read."""
    return answer(await service.list_incidents(backend, caller, window, is_open, name))


@router.get("/incidents/{id}", response_model=IncidentView)
async def get_incident(backend: Services, caller: Caller, id: UUID) -> Response:
    return answer(await service.get(backend, caller, id))


@router.post("/incidents/{id}/resolve", response_model=IncidentView)
async def resolve_incident(backend: Services, caller: Caller, id: UUID, start: Starter) -> Response:
    """Resolve an incident by hand. If its cause remains, the next failure opens another."""
    return answer(await service.resolve(backend, caller, id, start.cause))
