"""`api.storage`. Content crosses as base64, a bounded piece at a time."""

import base64
import json
from contextlib import suppress
from uuid import UUID

from pydantic import Field

from stepwell.adapters.blobs import one_chunk
from stepwell.core import limits
from stepwell.core.errors import Invalid, TooLarge
from stepwell.core.files import FileSettings, StoragePath
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.phrases import megabytes
from stepwell.core.view import View, pieces_of
from stepwell.db.paging import Window
from stepwell.effects.code_api.call import Call
from stepwell.resources.storage import service, writing

_TOO_LARGE = f"One call moves at most {megabytes(limits.FILE_PIECE_BYTES)}."


class Lookup(Model):
    entry: StoragePath
    """An id or a path."""
    version: int | None = Field(None, ge=1, lt=2**31)

    @property
    def where(self) -> UUID | str:
        with suppress(ValueError):
            if str(id_ := UUID(self.entry)) == self.entry:
                return id_
        return self.entry


class Read(Lookup):
    offset: int = Field(0, ge=0)
    length: int | None = Field(None, ge=0)


class Write(FileSettings):
    path: StoragePath
    content: str
    mime_type: str | None = None


class Listing(Model):
    prefix: str = Field("", pattern=r"^[^\x00]*$")
    cursor: str | None = Field(None, pattern="^[0-9]{1,18}$")


def _plain(view: View) -> Json:
    return json.loads(b"".join(pieces_of(view)))


async def get(call: Call, given: Lookup) -> Json:
    entry = await service.find(
        call.actor.backend, await call.actor.executor(), given.where, given.version
    )
    return _plain(service.EntryView.of(entry))


async def read(call: Call, given: Read) -> Json:
    backend = call.actor.backend
    entry = await service.find(backend, await call.actor.executor(), given.where, given.version)
    end = entry["size"] if given.length is None else min(entry["size"], given.offset + given.length)
    if end - given.offset > limits.FILE_PIECE_BYTES:
        raise TooLarge(f"{_TOO_LARGE} Give an offset and a length, or use api.storage.open.")
    chunks = await backend.blobs.open(entry["blob_id"], given.offset, end)
    return base64.b64encode(b"".join([chunk async for chunk in chunks])).decode()


async def write(call: Call, given: Write) -> Json:
    actor = call.actor
    assert actor.cause
    try:
        content = base64.b64decode(given.content)
    except ValueError:
        raise Invalid("The content must be bytes or text.") from None
    if len(content) > limits.FILE_PIECE_BYTES:
        raise TooLarge(_TOO_LARGE)

    settings = given.model_copy(update={"metadata": actor.masker.value(given.metadata)})
    executor = await actor.executor()
    chunks = one_chunk(content)
    entry = await writing.put(
        actor.backend, executor, actor.cause, given.path, chunks, given.mime_type, settings
    )
    return _plain(entry)


async def delete(call: Call, given: Lookup) -> Json:
    actor = call.actor
    executor = await call.actor.executor()
    assert actor.cause
    entry = await service.find(actor.backend, executor, given.where)
    return _plain(
        await writing.set_deleted(
            actor.backend, executor, actor.cause, entry["id"], is_deleted=True
        )
    )


async def list_(call: Call, given: Listing) -> Json:
    window = Window(int(given.cursor) if given.cursor else None, 500)
    executor = await call.actor.executor()
    return _plain(await service.list_entries(call.actor.backend, executor, window, given.prefix))
