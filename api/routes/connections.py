"""Routes that sign an OAuth connection in and out."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Services
from stepwell.api.responses import answer
from stepwell.core.base_definition import Name
from stepwell.core.errors import Invalid
from stepwell.resources.connections import service
from stepwell.resources.connections.service import AuthorizationView, GrantView

_managing = router_for("Connections")

_PAGE_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@_managing.post("/connections/{name}/authorize", response_model=AuthorizationView)
async def authorize_connection(backend: Services, caller: Caller, name: Name) -> Response:
    """Create the link at which a person lets an OAuth connection use their account."""
    return answer(await service.authorize(backend, caller, name))


@_managing.get("/connections/{name}/grant", response_model=GrantView)
async def get_connection_grant(backend: Services, caller: Caller, name: Name) -> Response:
    return answer(await service.grant_of(backend, caller, name))


@_managing.delete("/connections/{name}/grant", response_model=GrantView)
async def disconnect_connection(backend: Services, caller: Caller, name: Name) -> Response:
    """Forget the connection's tokens."""
    return answer(await service.disconnect(backend, caller, name))


router = APIRouter()
router.include_router(_managing)


@router.get(service.CALLBACK_PATH, include_in_schema=False)
async def finish_authorization(
    backend: Services, state: str = "", code: str = "", error: str = ""
) -> Response:
    """Receive the browser that a provider sends back. `state` stands in for an API key."""
    try:
        text, status = await service.receive_answer(backend, state, code, error), 200
    except Invalid as refusal:
        text, status = str(refusal), 400
    return PlainTextResponse(f"{text}\n", status, _PAGE_HEADERS)
