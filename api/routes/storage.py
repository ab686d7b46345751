"""Routes for stored files and their versions."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from stepwell.api.bodies import router_for, stream_of
from stepwell.api.downloads import download
from stepwell.api.parameters import Caller, Paging, Services, Starter
from stepwell.api.responses import answer
from stepwell.core import limits
from stepwell.core.errors import Invalid
from stepwell.core.files import FileSettings, StoragePath
from stepwell.core.jsonvalue import decode
from stepwell.core.model import problems_in
from stepwell.db.paging import Page
from stepwell.resources.storage import service, writing
from stepwell.resources.storage.service import EntryView

router = router_for("Storage")

Version = Annotated[int | None, Query(ge=1, lt=2**31)]


@router.post("/storage", response_model=EntryView, status_code=201)
async def upload_file(
    backend: Services,
    starter: Starter,
    request: Request,
    path: StoragePath,
    metadata: Annotated[str | None, Query(description="A JSON object.")] = None,
    retention: Annotated[float | None, Query(description="Seconds to keep it.")] = None,
) -> Response:
    """Store the body as a file. A path that is taken gets a new version."""
    try:
        given = {"metadata": metadata and decode(metadata), "retention": retention}
        settings = FileSettings.model_validate(
            {key: each for key, each in given.items() if each is not None}
        )
    except ValidationError as error:
        raise Invalid(" ".join(problem.message for problem in problems_in(error))) from None
    except ValueError as error:
        raise Invalid(f'"metadata" is not valid JSON: {error}.') from None
    content = stream_of(request, limits.FILE_BYTES)
    mime_type = request.headers.get("content-type")
    caller, cause, key = starter.caller, starter.cause, starter.idempotency_key
    entry = await writing.put(backend, caller, cause, path, content, mime_type, settings, key)
    return answer(entry, 201)


@router.get("/storage", response_model=Page[EntryView])
async def list_files(
    backend: Services,
    caller: Caller,
    window: Paging,
    prefix: Annotated[str | None, Query(pattern=r"^[^\x00]*$")] = None,
    cause_id: Annotated[UUID | None, Query(alias="causeId")] = None,
    deleted: bool = False,
) -> Response:
    return answer(await service.list_entries(backend, caller, window, prefix, cause_id, deleted))


@router.get("/storage/{id}", response_model=EntryView)
async def get_file(
    backend: Services, caller: Caller, id: UUID, version: Version = None
) -> Response:
    return answer(EntryView.of(await service.find(backend, caller, id, version)))


@router.get("/storage/{id}/versions", response_model=Page[EntryView])
async def list_file_versions(
    backend: Services, caller: Caller, id: UUID, window: Paging
) -> Response:
    return answer(await service.list_versions(backend, caller, id, window))


@router.get("/storage/{id}/content", response_class=StreamingResponse)
async def download_file(
    backend: Services, caller: Caller, request: Request, id: UUID, version: Version = None
) -> Response:
    """Download a stored file, or the part of it that a `Range` header names."""
    entry = await service.find(backend, caller, id, version)
    name, mime = entry.path.rpartition("/")[2], entry.mime_type
    return await download(backend, request, entry.blob_id, name, mime, entry.size, entry.sha256)


@router.patch("/storage/{id}", response_model=EntryView)
async def update_file(
    backend: Services, starter: Starter, id: UUID, body: FileSettings
) -> Response:
    return answer(await writing.update(backend, starter.caller, starter.cause, id, body))


@router.delete("/storage/{id}", response_model=EntryView)
async def delete_file(backend: Services, starter: Starter, id: UUID) -> Response:
    """Delete a stored file. It can be restored for 30 days."""
    return answer(
        await writing.set_deleted(backend, starter.caller, starter.cause, id, is_deleted=True)
    )


@router.post("/storage/{id}/restore", response_model=EntryView)
async def restore_file(backend: Services, starter: Starter, id: UUID) -> Response:
    return answer(
        await writing.set_deleted(backend, starter.caller, starter.cause, id, is_deleted=False)
    )
