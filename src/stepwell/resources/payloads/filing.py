"""Keeps large payloads in file storage, once every process is known to reach the same one.

Until then, and while file storage is down, they go to PostgreSQL like the small ones.
"""

import asyncio
from contextlib import suppress
from uuid import UUID, uuid4

import structlog

from stepwell.adapters.blobs import Blobs, one_chunk
from stepwell.core.errors import Unavailable
from stepwell.core.fairness import Share, charged_to
from stepwell.db.database import Sql
from stepwell.db.transactions import kept_alive
from stepwell.resources.backend import Backend
from stepwell.resources.errands.store import Errand
from stepwell.resources.payloads import mark_store

log = structlog.get_logger()

_MARK_BLOB = UUID(int=0)
_UNREACHABLE = UUID(int=0)
_SECONDS_BETWEEN_MARKS = 600
_MARK_SECONDS = 3
_CONNECTION_SECONDS = 1
_UPLOAD_SECONDS = 60
_ORPHAN_SECONDS = 86400


async def keep_marking(backend: Backend, role: mark_store.Role) -> None:
    """Go on telling the other processes which file storage this one reaches."""
    while True:
        try:
            async with backend.db.transaction() as sql:
                await mark_store.lock(sql)  # Two that start together must not both leave a mark.
                mark = await _find_mark(backend.blobs) or await _leave_mark(backend.blobs)
                await mark_store.note(sql, role, mark)
        except Unavailable:
            await asyncio.sleep(_MARK_SECONDS)
        else:
            await asyncio.sleep(_SECONDS_BETWEEN_MARKS)


async def _find_mark(blobs: Blobs) -> UUID | None:
    with suppress(Unavailable, TimeoutError, ValueError):
        async with asyncio.timeout(_MARK_SECONDS):
            return UUID(bytes=await blobs.read(_MARK_BLOB, 0, 16))
    return None


async def _leave_mark(blobs: Blobs) -> UUID:
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_MARK_SECONDS):
            await blobs.put(_MARK_BLOB, one_chunk((mark := uuid4()).bytes))
        return mark
    return _UNREACHABLE


async def is_in_use(backend: Backend, sql: Sql) -> bool:
    """Tell whether large payloads go to file storage.

    They never go to the default folder, which nobody may have meant to keep or to back up.
    """
    if "storage" not in backend.settings.model_fields_set:
        return False
    mark = await kept_alive(sql, _find_mark(backend.blobs))
    return mark is not None and await mark_store.all_have_found(sql, mark)


async def put(backend: Backend, sql: Sql, blob_id: UUID, content: bytes) -> bool:
    """Store a blob that is dropped again unless a payload comes to name it. Say if that worked."""
    try:
        if sql.is_in_transaction():
            await kept_alive(sql, _plan_drop_apart(backend, blob_id))
        else:
            await Errand.DROP_BLOB.write(sql, blob_id, _ORPHAN_SECONDS)
        async with asyncio.timeout(_UPLOAD_SECONDS):
            await kept_alive(sql, backend.blobs.put(blob_id, one_chunk(content)))
    except (Unavailable, TimeoutError) as error:
        log.warning("A large payload stays in PostgreSQL", cause=str(error) or "It took too long.")
        return False
    return True


async def _plan_drop_apart(backend: Backend, blob_id: UUID) -> None:
    """Write the errand on a second connection, so that it outlasts a rollback of the first.

    The wait for one is short, since all the others may be held by writers that wait here too.
    """
    with charged_to(Share("filing")):  # The writer's own share may be used up by the first.
        async with asyncio.timeout(_CONNECTION_SECONDS), backend.db.connection() as sql:
            await Errand.DROP_BLOB.write(sql, blob_id, _ORPHAN_SECONDS)


async def read(blobs: Blobs, blob_id: UUID, start: int, end: int) -> bytes:
    try:
        return await blobs.read(blob_id, start, end)
    except Unavailable as error:
        raise Unavailable(
            f"A large payload cannot be read. {error} "
            "Every API and worker must reach the same STEPWELL_STORAGE."
        ) from error
