"""Files that come in with a multipart request go to storage, and the run gets references."""

import hashlib
from dataclasses import replace

from stepwell.adapters.blobs import one_chunk
from stepwell.core.access import Action, Grant, Kind
from stepwell.core.cause import Cause
from stepwell.core.errors import Failure, Forbidden, NotFound
from stepwell.core.files import FileSettings
from stepwell.core.jsonvalue import Json
from stepwell.resources.accounts import service as accounts
from stepwell.resources.hooks.receiving import Inbox
from stepwell.resources.storage import service, writing


async def keep_upload(
    inbox: Inbox, cause: Cause, name: str, content: bytes, mime_type: str | None
) -> Json:
    """The file belongs to the automation's owner. The same file gets the same reference."""
    backend, folder = inbox.backend, f"inbound/{inbox.stored.name}"
    try:
        async with backend.db.connection() as sql:
            owner = await accounts.executor(sql, inbox.stored.owner_id)
    except Failure as failure:
        raise Forbidden("The automation's owner is not active.") from failure
    digest = hashlib.sha256(content).hexdigest()
    path = f"{folder}/{digest[:32]}/{_as_path_part(name)}"
    writer = replace(owner, grants=(Grant(Kind.STORAGE, f"{folder}/*", Action.WRITE),))
    try:
        entry = service.EntryView.of(await service.find(backend, writer, path))
    except NotFound:
        entry = None
    if entry is None or entry.sha256 != digest:
        entry = await writing.put(
            backend, writer, cause, path, one_chunk(content), mime_type, FileSettings()
        )
    return {
        "storageEntryId": str(entry.id),
        "name": name,
        "size": entry.size,
        "mime": entry.mime_type,
    }


def _as_path_part(name: str) -> str:
    plain = "".join(each if each.isprintable() and each not in "/\\" else "_" for each in name)
    return plain[-200:].strip(".") or "file"
