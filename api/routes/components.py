"""Routes for the versions of a component."""

from typing import Annotated

from fastapi import Path, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.authoring import components as service
from stepwell.authoring.components import VersionView
from stepwell.core.base_definition import Name
from stepwell.db.paging import Page

router = router_for("Components")


@router.get("/components/{name}/versions", response_model=Page[VersionView])
async def list_component_versions(
    backend: Services, caller: Caller, name: Name, window: Paging
) -> Response:
    return answer(await service.list_versions(backend, caller, name, window))


@router.post("/components/{name}/versions/{number}/activate", response_model=VersionView)
async def activate_component_version(
    backend: Services, caller: Caller, name: Name, number: Annotated[int, Path(ge=1, lt=2**31)]
) -> Response:
    return answer(await service.activate(backend, caller, name, number))
