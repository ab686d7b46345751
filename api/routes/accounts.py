"""Routes for the caller's account, and for API keys."""

from typing import Annotated
from uuid import UUID

from fastapi import Response
from pydantic import Field

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.core.base_definition import Name
from stepwell.core.model import Model, Time
from stepwell.db.paging import Page
from stepwell.resources.api_keys import service
from stepwell.resources.api_keys.service import ApiKeyView, NewApiKey
from stepwell.resources.sessions.views import Me

router = router_for("Accounts")


class KeyLimit(Model):
    rate_limit: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """The most requests a minute. Null means no limit."""


class KeyRequest(KeyLimit):
    description: Annotated[str, Field(max_length=200)] | None = None
    expires_at: Time | None = None


@router.get("/me", response_model=Me)
async def get_me(caller: Caller) -> Response:
    """Get the account that the key or the session belongs to."""
    return answer(Me.about(caller))


@router.post("/accounts/{name}/keys", response_model=NewApiKey, status_code=201)
async def create_key(backend: Services, caller: Caller, name: Name, body: KeyRequest) -> Response:
    return answer(
        await service.create(
            backend, caller, name, body.description, body.expires_at, body.rate_limit
        ),
        201,
    )


@router.get("/accounts/{name}/keys", response_model=Page[ApiKeyView])
async def list_keys(backend: Services, caller: Caller, name: Name, window: Paging) -> Response:
    return answer(await service.list_keys(backend, caller, name, window))


@router.patch("/accounts/{name}/keys/{id}", response_model=ApiKeyView)
async def limit_key(
    backend: Services, caller: Caller, name: Name, id: UUID, body: KeyLimit
) -> Response:
    return answer(await service.set_limit(backend, caller, name, id, body.rate_limit))


@router.delete("/accounts/{name}/keys/{id}", response_model=ApiKeyView)
async def revoke_key(backend: Services, caller: Caller, name: Name, id: UUID) -> Response:
    return answer(await service.revoke(backend, caller, name, id))
