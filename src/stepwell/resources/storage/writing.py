"""Changes the files in storage. Each change publishes its event in the same transaction."""

import hashlib
from collections.abc import AsyncIterable
from datetime import UTC, datetime, timedelta
from uuid import UUID

from stepwell.core.access import Action, Principal
from stepwell.core.cause import Cause
from stepwell.core.errors import Conflict
from stepwell.core.events import PlatformEvent
from stepwell.core.files import FileSettings, mime_type_of
from stepwell.core.jsonvalue import encode
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.errands.store import Errand
from stepwell.resources.events.publishing import announce
from stepwell.resources.storage import service, store
from stepwell.resources.storage.content import receive
from stepwell.resources.storage.service import EntryView
from stepwell.resources.storage.store import EntryRow

_KEPT_AFTER_DELETION = timedelta(days=30)


async def put(
    backend: Backend,
    caller: Principal,
    cause: Cause,
    path: str,
    content: AsyncIterable[bytes],
    mime_type: str | None,
    settings: FileSettings,
    idempotency_key: str | None = None,
) -> EntryView:
    """Store a new version of the file at this path. Nothing shows until all of it has arrived."""
    identity = encode([str(caller.id), path, idempotency_key])
    key = hashlib.sha256(identity).digest() if idempotency_key else None
    async with backend.db.connection() as sql:
        caller.require(Action.WRITE, store.resource(path, await store.find_at(sql, path)))
    received = await receive(backend, content)
    blob_id = received.blob_id
    async with changing(backend) as change:
        await store.lock(change.sql, path)
        old = await store.find_at(change.sql, path)
        caller.require(Action.WRITE, store.resource(path, old))
        if old and old.expires_at and old.expires_at <= datetime.now(UTC):
            await remove(change, old)
            old = None
        if earlier := await store.find_by_key(change.sql, key):
            if earlier.sha256 != received.sha256:
                raise Conflict("This Idempotency-Key stored other content. Use a new key.")
            await Errand.DROP_BLOB.send(change, blob_id)
            return EntryView.of(earlier)
        await received.keep(change.sql)
        is_new = old is None or old.deleted_at is not None
        await store.add_version(
            change.sql,
            path,
            caller.id,
            blob_id=blob_id,
            start_key=key,
            size=received.size,
            sha256=received.sha256,
            mime_type=mime_type_of(path, mime_type),
            metadata={} if is_new or not old else old.metadata,
            cause=cause,
        )
        entry = await store.find_by_blob(change.sql, blob_id)
        assert entry
        await Errand.COUNT_TEXT.send(change, blob_id)
        event = PlatformEvent.STORAGE_CREATED if is_new else PlatformEvent.STORAGE_UPDATED
        return await _finish_change(change, caller, cause, entry, settings, event)


async def update(
    backend: Backend, caller: Principal, cause: Cause, id_: UUID, settings: FileSettings
) -> EntryView:
    async with changing(backend) as change:
        entry = await _locked(change, caller, id_, even_deleted=False)
        return await _finish_change(
            change, caller, cause, entry, settings, PlatformEvent.STORAGE_UPDATED
        )


async def set_deleted(
    backend: Backend, caller: Principal, cause: Cause, id_: UUID, *, is_deleted: bool
) -> EntryView:
    async with changing(backend) as change:
        entry = await _locked(change, caller, id_, even_deleted=True)
        if not await store.set_deleted(change.sql, id_, is_deleted):
            return EntryView.of(entry)
        event = PlatformEvent.STORAGE_DELETED if is_deleted else PlatformEvent.STORAGE_RESTORED
        return await _finish_change(change, caller, cause, entry, FileSettings(), event)


async def remove(change: Change, entry: EntryRow) -> None:
    """Remove a file for good, once its time is up. The change holds the path's lock."""
    for blob_id in await store.remove(change.sql, entry.id):
        await Errand.DROP_BLOB.send(change, blob_id)
    if not entry.deleted_at:
        await announce_entry(change, PlatformEvent.STORAGE_DELETED, Cause("retention"), entry)


async def _locked(change: Change, caller: Principal, id_: UUID, *, even_deleted: bool) -> EntryRow:
    entry = await service.authorized(change.sql, caller, Action.WRITE, id_, even_deleted=True)
    await store.lock(change.sql, entry.path)
    return await service.authorized(
        change.sql, caller, Action.WRITE, id_, even_deleted=even_deleted
    )


async def _finish_change(
    change: Change,
    caller: Principal,
    cause: Cause,
    entry: EntryRow,
    settings: FileSettings,
    event: PlatformEvent,
) -> EntryView:
    sql, now = change.sql, datetime.now(UTC)
    if settings.metadata is not None:
        await store.set_metadata(sql, entry.blob_id, settings.metadata)
    if "retention" in settings.model_fields_set:
        expiry = now + timedelta(seconds=settings.retention) if settings.retention else None
        await store.set_expiry(sql, entry.id, expiry)
    entry = await store.find(sql, entry.id) or entry
    if ends := purge_time(entry):
        await Errand.PURGE_FILE.write(sql, entry.id, (ends - now).total_seconds())
    await announce_entry(change, event, cause, entry)
    action = event.lower().replace("_", ".")
    await audit.record(sql, caller.name, action, f"storage/{entry.id}", path=entry.path)
    return EntryView.of(entry)


def purge_time(entry: EntryRow) -> datetime | None:
    ends = [entry.expires_at, entry.deleted_at and entry.deleted_at + _KEPT_AFTER_DELETION]
    return min(filter(None, ends), default=None)


async def announce_entry(
    change: Change, event: PlatformEvent, cause: Cause, entry: EntryRow
) -> None:
    message = {
        "storageEntryId": str(entry.id),
        "version": entry.version,
        "path": entry.path,
        "name": entry.path.rpartition("/")[2],
        "size": entry.size,
        "mimeType": entry.mime_type,
        "metadata": entry.metadata,
        "statistics": entry.statistics,
    }
    await announce(change, event, cause, message, "storageEntryId", "version")
