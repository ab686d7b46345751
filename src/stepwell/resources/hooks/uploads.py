"""Stores the files that come with a multipart request, so that the run gets references."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from uuid import UUID, uuid4, uuid5

from stepwell.adapters.blobs import one_chunk
from stepwell.core.access import Action, Grant, Kind
from stepwell.core.cause import Cause
from stepwell.core.errors import Failure, Forbidden, NotFound, Unavailable
from stepwell.core.files import FileSettings
from stepwell.core.jsonvalue import Json, to_text
from stepwell.core.together import off_the_loop
from stepwell.db.database import Sql
from stepwell.resources.accounts import service as accounts
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.files import store as files
from stepwell.resources.files.store import File, Home
from stepwell.resources.hooks.inbox import Inbox
from stepwell.resources.storage import service, store, writing
from stepwell.resources.storage.store import EntryRow

_NO_RUN_YET = UUID(int=0)


@dataclass(frozen=True)
class Uploads:
    """The files that came with one request."""

    inbox: Inbox
    cause: Cause
    idempotency_key: str | None
    _files: list[File] = field(default_factory=list)

    async def keep(self, given_name: str, content: bytes, mime_type: str | None) -> Json:
        """Store an uploaded file, and return its reference.

        A request that is repeated with its key gets the same references, and so the same run.
        """
        name = _as_path_part(given_name)
        entry = await self._store(name, content, mime_type)
        key = self.idempotency_key
        id_ = uuid5(entry.blob_id, to_text([key, len(self._files)])) if key else uuid4()
        mime, size = entry.mime_type, entry.size
        file = File(id_, Home.EXECUTION, _NO_RUN_YET, name, mime, size, entry.blob_id)
        self._files.append(file)
        return file.reference | {"storageEntryId": str(entry.id)}

    async def hand_to(self, sql: Sql, run: RunRow) -> None:
        for file in self._files:
            if not await store.hold_version(sql, file.blob_id):
                raise Unavailable("An upload was removed from storage meanwhile. Send it again.")
            await files.add(sql, replace(file, home_id=run.root_id))

    async def _store(self, name: str, content: bytes, mime_type: str | None) -> EntryRow:
        """Store the file for the automation's owner. The same file gets the same entry."""
        backend, stored = self.inbox.backend, self.inbox.stored
        try:
            async with backend.db.connection() as sql:
                owner = await accounts.executor(sql, stored.owner_id)
        except Failure as failure:
            raise Forbidden("The automation's owner is not active.") from failure
        folder = f"inbound/{stored.name}"
        digest = await off_the_loop(lambda: hashlib.sha256(content).hexdigest(), len(content))
        path = f"{folder}/{digest[:32]}/{name}"
        writer = replace(owner, grants=(Grant(Kind.STORAGE, f"{folder}/*", Action.WRITE),))
        with suppress(NotFound):
            if (entry := await service.find(backend, writer, path)).sha256 == digest:
                return entry
        written = await writing.put(
            backend, writer, self.cause, path, one_chunk(content), mime_type, FileSettings()
        )
        return await service.find(backend, writer, written.id, written.version)


def _as_path_part(name: str) -> str:
    plain = "".join(each if each.isprintable() and each not in "/\\" else "_" for each in name)
    return plain[-200:].strip(".") or "file"
