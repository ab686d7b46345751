"""The worker's side of `api.database`. A write returns the number of its rows."""

from uuid import uuid4

from stepwell.core.base_definition import Name
from stepwell.core.databases import requests
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, RawJson, encode
from stepwell.core.model import Model
from stepwell.effects.code_api.call import Call
from stepwell.effects.files import file_user
from stepwell.resources.change import changing
from stepwell.resources.databases import service
from stepwell.resources.databases.seats import seat_at
from stepwell.resources.databases.writing import Writer
from stepwell.resources.idempotency.store import Marker

_REMEMBERED_SECONDS = 3600


class _Named(Model):
    database: Name


class Read(requests.Read, _Named):
    pass


class Insert(requests.Insert, _Named):
    pass


class Upsert(requests.Upsert, _Named):
    pass


class Update(requests.Update, _Named):
    pass


class Delete(requests.Delete, _Named):
    pass


async def read(call: Call, given: Read) -> Json:
    backend, executor = call.actor.backend, await call.actor.executor()
    try:
        if given.extent is requests.Extent.WHOLE and not given.limit:
            rows = await service.read_whole(backend, executor, given.database, given, call.notes)
            return RawJson(encode({"items": RawJson(rows.data), "nextCursor": None}))
        page = await service.read(backend, executor, given.database, given, call.notes)
    except Failure as too_large:
        cure = "Narrow the match, or read a page at a time, beginning with cursor=None."
        raise Failure(too_large.code, f"{too_large} {cure}") from None
    return {"items": page.items, "nextCursor": page.next_cursor}


async def write(call: Call, given: Insert | Upsert | Update | Delete) -> Json:
    actor, user = call.actor, await file_user(call.actor)
    async with seat_at(actor.backend, given.database), changing(actor.backend) as change:
        # The call is made again if the answer to its commit is lost, and must not insert twice.
        marker = Marker(call.definition_id, str(call.id))
        if isinstance(given, Insert) and not await marker.claim(
            change.sql, uuid4(), _REMEMBERED_SECONDS
        ):
            return len(given.rows)
        writer = await Writer.to(change, given.database, user, call.notes, actor.masker)
        return (await writer.write(given, requests.Extent.NONE)).count
