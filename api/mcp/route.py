"""The route /mcp. It is outside /v1, so the console's cookie does not open it."""

import asyncio
from importlib import import_module

from fastapi import APIRouter, Request, Response

from stepwell.api.parameters import Services, Starter
from stepwell.core.errors import Forbidden

router = APIRouter()


@router.post("/mcp", include_in_schema=False)
async def mcp(request: Request, backend: Services, starter: Starter) -> Response:
    if "origin" in request.headers:
        raise Forbidden("/mcp does not answer web pages.")
    # The import is slow, so it runs in a thread and other requests are answered meanwhile.
    await asyncio.to_thread(import_module, "stepwell.api.mcp.server")
    from stepwell.api.mcp.server import McpResponse

    return McpResponse(backend, starter.start(None))
