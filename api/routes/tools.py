"""Routes that describe tools, and that refresh a toolset."""

from typing import Annotated

from fastapi import Path, Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.core.base_definition import Name
from stepwell.db.paging import Page
from stepwell.resources.tools import service
from stepwell.resources.tools.service import ListingView, ToolView

router = router_for("Tools")


@router.get("/tools", response_model=Page[ToolView])
async def list_tools(
    backend: Services,
    caller: Caller,
    window: Paging,
    toolset: Annotated[Name | None, Query(description="List its tools instead.")] = None,
) -> Response:
    """List the tools that are built in or come from plug-ins."""
    return answer(await service.list_tools(backend, caller, toolset, window))


@router.get("/tools/{name}", response_model=ToolView)
async def get_tool(
    backend: Services, caller: Caller, name: Annotated[str, Path(max_length=1000)]
) -> Response:
    return answer(await service.get(backend, caller, name))


@router.post("/toolsets/{name}/refresh", response_model=ListingView)
async def refresh_toolset(backend: Services, caller: Caller, name: Name) -> Response:
    """Read a toolset's document, or its server's list of tools, again."""
    return answer(await service.refresh(backend, caller, name))
