"""The client's methods for the rows of databases, the files of projects, and storage."""

import io
import warnings
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import BinaryIO

from stepwell.client.records import ProjectFile, StoredFile, Written
from stepwell.client.resource import Id, Resource, call, given, id_of, starting, stream
from stepwell.client.session import Request, W, path_of, to_text
from stepwell.core.jsonvalue import Json

Row = dict[str, Json]
Match = Sequence[Row]
"""Rules that must all hold, each as `{"column": …, "op": …, "value": …}`."""


class Rows(Resource[W]):
    """The rows of databases. Each write is all or nothing."""

    @stream
    async def list(
        self, database: str, match: Match = (), *, order_by: str | Sequence[str] = ()
    ) -> AsyncIterator[Row]:
        """Yield the rows that match. In `order_by`, a "-" before a column makes it descend."""
        query = given(match=to_text(match), order_by=order_by)
        async for page in self._session.pages(_rows_of(database), **query):
            for warning in page["warnings"]:
                warnings.warn(warning, stacklevel=1)
            for row in page["items"]:
                yield row

    @call
    async def insert(self, database: str, rows: Iterable[Row]) -> Written:
        return await self._one(Written, Request("POST", _rows_of(database), {"rows": [*rows]}))

    @call
    async def upsert(
        self, database: str, rows: Iterable[Row], *, key: str | Sequence[str] | None = None
    ) -> Written:
        """Insert or update rows. An existing row keeps the cells that are not given."""
        body = given(rows=[*rows], key=key)
        return await self._one(Written, Request("PUT", _rows_of(database), body))

    @call
    async def update(self, database: str, match: Match, values: Row) -> Written:
        body = {"match": match, "values": values}
        return await self._one(Written, Request("PATCH", _rows_of(database), body))

    @call
    async def delete(self, database: str, match: Match) -> Written:
        query = {"match": to_text(match)}
        return await self._one(Written, Request("DELETE", _rows_of(database), query=query))


class Files(Resource[W]):
    """The files of projects."""

    @stream
    def list(self, project: str, folder: str | None = None) -> AsyncIterator[ProjectFile]:
        """List a project's files, newest first."""
        return self._each(ProjectFile, path_of("projects", project, "files"), path=folder)

    @call
    async def upload(self, project: str, path: str, content: bytes | BinaryIO) -> ProjectFile:
        """Store a file, in place of any file at that path."""
        request = Request("PUT", _file_at(project, path), file=_as_file(content))
        return await self._one(ProjectFile, request)

    @call
    async def download(self, project: str, path: str, file: BinaryIO) -> None:
        await self._session.download(_file_at(project, path), file)

    @call
    async def read(self, project: str, path: str) -> bytes:
        await self._session.download(_file_at(project, path), buffer := io.BytesIO())
        return buffer.getvalue()

    @call
    async def delete(self, project: str, path: str) -> ProjectFile:
        """Delete a file for good."""
        return await self._one(ProjectFile, Request("DELETE", _file_at(project, path)))


class Storage(Resource[W]):
    @stream
    def list(
        self, prefix: str | None = None, *, deleted: bool = False
    ) -> AsyncIterator[StoredFile]:
        return self._each(StoredFile, path_of("storage"), prefix=prefix, deleted=deleted)

    @call
    async def upload(
        self,
        path: str,
        content: bytes | BinaryIO,
        *,
        metadata: Mapping[str, Json] | None = None,
        retention: float | None = None,
        idempotency_key: str | None = None,
    ) -> StoredFile:
        """Store a file, or a new version if the path is taken. `retention` is in seconds."""
        text = None if metadata is None else to_text(dict(metadata))
        request = replace(
            starting(path_of("storage"), None, idempotency_key),
            query=given(path=path, metadata=text, retention=retention),
            file=_as_file(content),
        )
        return await self._one(StoredFile, request)

    @call
    async def get(self, entry: Id, /, *, version: int | None = None) -> StoredFile:
        request = Request("GET", _entry(entry), query={"version": version})
        return await self._one(StoredFile, request)

    @call
    async def download(self, entry: Id, /, file: BinaryIO, *, version: int | None = None) -> None:
        await self._session.download(_entry(entry, "content"), file, version=version)

    @call
    async def read(self, entry: Id, /, *, version: int | None = None) -> bytes:
        buffer = io.BytesIO()
        await self._session.download(_entry(entry, "content"), buffer, version=version)
        return buffer.getvalue()

    @call
    async def delete(self, entry: Id, /) -> StoredFile:
        """Delete a stored file. It can be restored for 30 days."""
        return await self._one(StoredFile, Request("DELETE", _entry(entry)))

    @call
    async def restore(self, entry: Id, /) -> StoredFile:
        return await self._one(StoredFile, Request("POST", _entry(entry, "restore")))


def _rows_of(database: str) -> str:
    return path_of("databases", database, "rows")


def _file_at(project: str, path: str) -> str:
    return path_of("projects", project, "files", path)


def _entry(entry: Id, *parts: str) -> str:
    return path_of("storage", id_of(entry), *parts)


def _as_file(content: bytes | BinaryIO) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content
