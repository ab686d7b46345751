"""Routes for secrets, and for rotating the key that encrypts them."""

from fastapi import Response
from pydantic import Field

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.core import limits
from stepwell.core.base_definition import Name
from stepwell.core.model import Model
from stepwell.db.paging import Page
from stepwell.resources.secrets import service
from stepwell.resources.secrets.rotation import Rotation, rotate
from stepwell.resources.secrets.service import SecretView

router = router_for("Secrets")


class SecretRequest(Model):
    value: str = Field(min_length=1, max_length=limits.SECRET_CHARACTERS)


@router.put("/secrets/{name}", response_model=SecretView)
async def put_secret(
    backend: Services, caller: Caller, name: Name, body: SecretRequest
) -> Response:
    return answer(await service.put(backend, caller, name, body.value))


@router.get("/secrets", response_model=Page[SecretView])
async def list_secrets(backend: Services, caller: Caller, window: Paging) -> Response:
    return answer(await service.list_secrets(backend, caller, window))


@router.delete("/secrets/{name}", response_model=SecretView)
async def delete_secret(backend: Services, caller: Caller, name: Name) -> Response:
    return answer(await service.delete(backend, caller, name))


@router.post("/encryption/rotate", response_model=Rotation)
async def rotate_encryption_key(backend: Services, caller: Caller) -> Response:
    """Encrypt everything anew with the first of STEPWELL_ENCRYPTION_KEYS."""
    return answer(await rotate(backend, caller))
