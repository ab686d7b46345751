"""The worker's side of `api.files`."""

from dataclasses import replace
from uuid import uuid4

from pydantic import Field

from stepwell.adapters.blobs import one_chunk
from stepwell.core.base_definition import Name
from stepwell.core.errors import Invalid, TooLarge
from stepwell.core.file_references import ClaimedFile
from stepwell.core.files import FILES_PER_GET, FileName, Place, mime_type_of
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.model import Model
from stepwell.db.paging import Window
from stepwell.effects.code_api.call import Call
from stepwell.effects.code_api.pieces import Piece, content_of
from stepwell.effects.files import file_user, save_in_project
from stepwell.resources.change import changing
from stepwell.resources.files import store
from stepwell.resources.files.secrets import holds_a_secret
from stepwell.resources.files.store import File, Home
from stepwell.resources.projects import service as projects
from stepwell.resources.storage.content import receive

_MOST_FILES_LISTED = 100_000


class Read(Piece):
    file: Json


class Create(Model):
    name: FileName
    content: str
    mime: str | None = None


class Get(Model):
    project: Name
    path: Place | None = None
    limit: int | None = Field(None, ge=1, le=FILES_PER_GET)


class Save(Model):
    project: Name
    path: Place
    file: Json


async def read(call: Call, given: Read) -> Json:
    backend, user = call.actor.backend, await file_user(call.actor)
    async with backend.db.connection() as sql:
        [file] = await user.files(sql, [ClaimedFile.of(given.file)])
    return await given.read(backend.blobs, file.blob_id, file.size)


async def create(call: Call, given: Create) -> Json:
    actor = call.actor
    assert actor.root_id
    if actor.masker.secrets_in(encode(given.name)):
        raise Invalid("A file's name may not hold a secret.")
    received = await receive(actor.backend, one_chunk(content_of(given.content)))
    name, mime = given.name, mime_type_of(given.name, given.mime)
    file = File(uuid4(), Home.EXECUTION, actor.root_id, name, mime, received.size, received.blob_id)
    if await holds_a_secret(actor.backend, actor.masker, file):
        file = replace(file, only_for=actor.executor_id)
    async with actor.backend.db.transaction() as sql:
        await received.keep(sql)
        await store.add(sql, file)
    return file.reference


async def get(call: Call, given: Get) -> Json:
    executor, window = await call.actor.executor(), Window(limit=given.limit or _MOST_FILES_LISTED)
    page = await projects.newest(call.actor.backend, executor, given.project, given.path, window)
    if page.next_cursor and not given.limit:
        raise TooLarge(
            f"There are more than {_MOST_FILES_LISTED:,} files. Give a narrower path, or a limit."
        )
    return [row.file.reference for row in page.items]


async def save(call: Call, given: Save) -> Json:
    user, claim = await file_user(call.actor), ClaimedFile.of(given.file)
    async with changing(call.actor.backend) as change:
        file = await save_in_project(change, call.actor, user, claim, given.project, given.path)
    return file.reference
