"""The errands of storage, which count a file's text and purge a file whose time is up."""

import asyncio
from datetime import UTC, datetime
from uuid import UUID

from stepwell.core.cause import Cause
from stepwell.core.events import PlatformEvent
from stepwell.core.files import TextCounter, is_textual
from stepwell.core.jsonvalue import Json
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.storage import store
from stepwell.resources.storage.store import EntryRow
from stepwell.resources.storage.writing import announce_entry, purge_time, remove


async def count_text(backend: Backend, blob_id: UUID) -> None:
    async with backend.db.connection() as sql:
        entry = await store.find_by_blob(sql, blob_id)
    if entry is None:
        return
    statistics = await _statistics(backend, entry)
    async with changing(backend) as change:
        if await store.set_statistics_once(change.sql, blob_id, statistics):
            entry = await store.find_by_blob(change.sql, blob_id) or entry
            cause = Cause(entry.cause_type, entry.cause_id, entry.depth)
            await announce_entry(change, PlatformEvent.STORAGE_SYNCHRONIZED, cause, entry)


async def _statistics(backend: Backend, entry: EntryRow) -> Json:
    if not is_textual(entry.mime_type):
        return {"isText": False}
    counter = TextCounter()
    try:
        async for chunk in await backend.blobs.open(entry.blob_id, 0, entry.size):
            await asyncio.to_thread(counter.feed, chunk)
        return counter.statistics()
    except UnicodeDecodeError:
        return {"isText": False, "reason": "It is not UTF-8."}


async def purge_file(backend: Backend, id_: UUID) -> float | None:
    """Remove a file whose time is up. Returns the seconds to wait, if that has been put off."""
    async with changing(backend) as change:
        if entry := await store.find(change.sql, id_):
            await store.lock(change.sql, entry.path)
        if not (entry := await store.find(change.sql, id_)) or not (ends := purge_time(entry)):
            return None
        if (seconds := (ends - datetime.now(UTC)).total_seconds()) > 0:
            return seconds
        await remove(change, entry)
    return None
