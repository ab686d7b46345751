"""Storing the content of files, in a local folder or in S3-compatible storage."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from uuid import UUID

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from stepwell.core import limits
from stepwell.core.errors import Unavailable


class Blobs:
    def __init__(self, location: str) -> None:
        self._location = location

    @cached_property
    def _store(self) -> ObjectStore:
        if "://" in self._location:
            return from_url(self._location)
        return LocalStore(self._location, mkdir=True)

    async def put(self, id_: UUID, chunks: AsyncIterable[bytes]) -> None:
        """Store the chunks. If their source fails, its error is raised as it is."""
        source = _Source(chunks)
        with source.own_error_first(), _errors_as_unavailable():
            # Two parts in flight keep memory small, whatever the file's size.
            await obstore.put_async(
                self._store, _key(id_), source.read(), chunk_size=5 * limits.MIB, max_concurrency=2
            )
            if isinstance(self._store, LocalStore):
                await asyncio.to_thread(_flush, Path(self._store.prefix or "", _key(id_)))

    async def open(self, id_: UUID, start: int, end: int) -> AsyncIterator[bytes]:
        """Stream the bytes from `start` up to `end`. A store that is down is noticed at once."""
        if start >= end:
            return one_chunk(b"")
        return self._chunks(await self._get(id_, start, end), id_, start, end)

    async def _get(self, id_: UUID, start: int, end: int) -> "obstore.GetResult":
        with _errors_as_unavailable():
            return await obstore.get_async(self._store, _key(id_), options={"range": (start, end)})

    async def _chunks(
        self, answer: "obstore.GetResult", id_: UUID, start: int, end: int
    ) -> AsyncIterator[bytes]:
        """Yield an answer's content, and ask for the rest whenever it breaks off after progress.

        obstore gives a request a fixed time, which a slow reader outlasts.
        """
        resumed_at = None
        while True:
            try:
                with _errors_as_unavailable():
                    async for chunk in answer.stream(min_chunk_size=limits.MIB):
                        start += len(chunk)
                        yield bytes(chunk)
                return
            except Unavailable:
                if start == resumed_at:
                    raise
            if start >= end:
                return
            answer, resumed_at = await self._get(id_, start, end), start

    async def read(self, id_: UUID, start: int, end: int) -> bytes:
        return b"".join([chunk async for chunk in await self.open(id_, start, end)])

    async def delete(self, id_: UUID) -> None:
        """Remove the content, and in a folder also what an upload that was killed left of it."""
        with _errors_as_unavailable(), suppress(FileNotFoundError):
            if isinstance(self._store, LocalStore):
                await asyncio.to_thread(_remove_staged, Path(self._store.prefix or "", _key(id_)))
            await obstore.delete_async(self._store, _key(id_))


class _Source:
    """The chunks that are being stored, which may come from a download that breaks off."""

    def __init__(self, chunks: AsyncIterable[bytes]) -> None:
        self._chunks = chunks
        self._error: Exception | None = None

    async def read(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._chunks:
                yield chunk
        except Exception as error:
            self._error = error
            raise

    @contextmanager
    def own_error_first(self) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            if self._error:
                raise self._error from None
            raise


async def one_chunk(content: bytes) -> AsyncGenerator[bytes]:
    yield content


def _flush(file: Path) -> None:
    """Sync a file and its folders to disk, which obstore does not do.

    The row that names a file must not outlast it in a power cut.
    """
    for path in (file, file.parent, file.parent.parent):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove_staged(file: Path) -> None:
    """Remove what unfinished uploads left of a file.

    obstore writes to NAME#1, or the next free number, and renames that when it is whole.
    """
    for number in count(1):
        try:
            file.with_name(f"{file.name}#{number}").unlink()
        except FileNotFoundError:
            return


def _key(id_: UUID) -> str:
    """Name the content by its id alone, so that no path of a user's reaches the store."""
    return f"{id_.hex[:2]}/{id_.hex}"


@contextmanager
def _errors_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        raise Unavailable(f"File storage is not available ({type(error).__name__}).") from error
