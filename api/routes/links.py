"""The route of public links to files, which takes no API key."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from stepwell.api.downloads import download_of
from stepwell.api.parameters import Services
from stepwell.resources.files import service

router = APIRouter(tags=["Public links"])


@router.head("/files/{key}/{name}", include_in_schema=False)
@router.get("/files/{key}/{name}", response_class=StreamingResponse)
async def follow_link(backend: Services, request: Request, key: str, name: str) -> Response:
    response = await download_of(backend, request, await service.behind_link(backend, key))
    response.headers.update({"Cache-Control": "private, no-cache", "X-Robots-Tag": "noindex"})
    return response
