"""Routes for the files of a project, and for downloading a file by its reference."""

from uuid import UUID

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from stepwell.api.bodies import router_for, stream_of
from stepwell.api.downloads import download_of
from stepwell.api.parameters import Caller, Paging, Services, Starter
from stepwell.api.responses import answer
from stepwell.core import limits
from stepwell.core.base_definition import Name
from stepwell.core.files import Place, StoragePath
from stepwell.db.paging import Page
from stepwell.resources.files import service as files
from stepwell.resources.projects import service
from stepwell.resources.projects.service import ProjectFileView

router = router_for("Projects")

_FILE = "/projects/{name}/files/{path:path}"


@router.get("/projects/{name}/files", response_model=Page[ProjectFileView])
async def list_project_files(
    backend: Services, caller: Caller, name: Name, window: Paging, path: Place | None = None
) -> Response:
    """List a project's files, newest first. `path` is a file or a folder."""
    page = await service.newest(backend, caller, name, path, window)
    return answer(page.map(ProjectFileView.of))


@router.put(_FILE, response_model=ProjectFileView)
async def upload_project_file(
    backend: Services, starter: Starter, request: Request, name: Name, path: StoragePath
) -> Response:
    """Store the body as a file, in place of any file at that path."""
    content, mime = stream_of(request, limits.FILE_BYTES), request.headers.get("content-type")
    return answer(
        await service.upload(backend, starter.caller, starter.cause, name, path, content, mime)
    )


@router.get(_FILE, response_class=StreamingResponse)
async def download_project_file(
    backend: Services, caller: Caller, request: Request, name: Name, path: StoragePath
) -> Response:
    return await download_of(backend, request, await service.find(backend, caller, name, path))


@router.delete(_FILE, response_model=ProjectFileView)
async def delete_project_file(
    backend: Services, starter: Starter, name: Name, path: StoragePath
) -> Response:
    """Delete a file for good."""
    return answer(await service.delete(backend, starter.caller, starter.cause, name, path))


@router.get("/files/{id}", response_class=StreamingResponse)
async def download_referenced_file(
    backend: Services, caller: Caller, request: Request, id: UUID
) -> Response:
    """Download a file of a project or a database, by the `fileId` of its reference."""
    return await download_of(backend, request, await files.find(backend, caller, id))
