"""Receives and drops blobs.

A blob arrives before the row that names it, and goes after the last one.
"""

import hashlib
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from stepwell.core.errors import Conflict
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.errands.store import Errand
from stepwell.resources.files import store as files

_LONGEST_UPLOAD = timedelta(days=1)


@dataclass(frozen=True)
class Received:
    """Content that is stored, and is dropped again unless a transaction keeps it."""

    blob_id: UUID
    size: int
    sha256: str

    async def keep(self, sql: Sql) -> None:
        if not await Errand.DROP_BLOB.call_off(sql, self.blob_id):
            raise Conflict("The upload took more than a day, and was given up.")


async def receive(backend: Backend, content: AsyncIterable[bytes]) -> Received:
    blob_id, digest, size = uuid4(), hashlib.sha256(), 0

    async def measured() -> AsyncIterator[bytes]:
        nonlocal size
        async for chunk in content:
            digest.update(chunk)
            size += len(chunk)
            yield chunk

    async with backend.db.connection() as sql:
        await Errand.DROP_BLOB.write(sql, blob_id, _LONGEST_UPLOAD.total_seconds())
    await backend.blobs.put(blob_id, measured())
    return Received(blob_id, size, digest.hexdigest())


async def drop_blob(backend: Backend, blob_id: UUID) -> float | None:
    """Delete a blob that nothing uses. Return the seconds to wait, if one of its uses is to end."""
    async with backend.db.connection() as sql:
        await files.remove_expired(sql, blob_id)
        uses = await files.uses_of(sql, blob_id)
    if not uses.is_used:
        await backend.blobs.delete(blob_id)
    return uses.ends_in
