"""The worker's side of `api.storage`."""

import json
from contextlib import suppress
from uuid import UUID

from pydantic import Field

from stepwell.adapters.blobs import one_chunk
from stepwell.core.errors import Invalid
from stepwell.core.files import FileSettings, StoragePath
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.model import Model
from stepwell.core.together import off_the_loop
from stepwell.core.view import View, pieces_of
from stepwell.db.paging import Window
from stepwell.effects.code_api.call import Call
from stepwell.effects.code_api.pieces import Piece, content_of
from stepwell.resources.storage import service, writing


class Lookup(Model):
    entry: StoragePath
    """The id or the path of a stored file."""
    version: int | None = Field(None, ge=1, lt=2**31)

    @property
    def where(self) -> UUID | str:
        with suppress(ValueError):
            if str(id_ := UUID(self.entry)) == self.entry:
                return id_
        return self.entry


class Read(Lookup, Piece):
    pass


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
    return await given.read(backend.blobs, entry.blob_id, entry.size)


async def write(call: Call, given: Write) -> Json:
    actor = call.actor
    assert actor.cause
    content = content_of(given.content)
    # Masking it would store wrong data, and anything else would show it to the file's readers.
    if actor.masker.secrets_in(encode(given.path)):
        raise Invalid("A file's path may not hold a secret.")
    if await off_the_loop(lambda: actor.masker.finds_secret_in(content), len(content)):
        raise Invalid(
            f'The content for "{given.path}" holds a secret, which no stored file may keep.'
        )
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
        await writing.set_deleted(actor.backend, executor, actor.cause, entry.id, is_deleted=True)
    )


async def list_(call: Call, given: Listing) -> Json:
    window = Window(int(given.cursor) if given.cursor else None, 500)
    executor = await call.actor.executor()
    return _plain(await service.list_entries(call.actor.backend, executor, window, given.prefix))
