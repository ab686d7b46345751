"""Reads any range of a value's JSON, without loading the rest."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Protocol
from uuid import UUID

from stepwell.core.errors import Conflict
from stepwell.core.outline import Outline, Span, outline_of
from stepwell.core.view import View, pieces_of
from stepwell.resources.backend import Backend
from stepwell.resources.payloads import filing, store
from stepwell.resources.payloads.bounding import Source
from stepwell.resources.payloads.packing import FRAME_BYTES, SMALL_BYTES, Layout, decompressed, pack
from stepwell.resources.payloads.shown import Shown
from stepwell.resources.payloads.store import PayloadPlace

_CHUNK_BYTES = 4 * FRAME_BYTES
_CHANGED = "The payload was masked anew or purged while it was being read. Ask for it again."


class Reader(Protocol):
    async def read(self, start: int, end: int) -> bytes: ...


@dataclass(frozen=True)
class Document:
    """A JSON value, which lies at `start` in what its reader reads."""

    reader: Reader
    start: int
    size: int
    outline: Outline

    @classmethod
    def of(cls, data: bytes) -> "Document":
        return cls(_InMemory(data), 0, len(data), outline_of(data))

    async def read(self, start: int, end: int) -> bytes:
        return await self.reader.read(self.start + start, self.start + min(end, self.size))

    async def chunks(self) -> AsyncIterator[bytes]:
        for start in range(0, self.size, _CHUNK_BYTES):
            yield await self.read(start, start + _CHUNK_BYTES)

    def member(self, span: Span, outline: Outline) -> "Document":
        return Document(self.reader, self.start + span.start, span.end - span.start, outline)


async def open_field(backend: Backend, holder: View, name: str) -> Document:
    """Open a field of a record or a step, whether it is inline or omitted."""
    if omitted := vars(holder)["omitted"].get(name):
        return await open_source(backend, omitted.source)
    return Document.of(b"".join(pieces_of(getattr(holder, name))))


async def open_source(backend: Backend, source: Source) -> Document:
    if isinstance(source, bytes):
        return Document.of(source)
    async with backend.db.connection() as sql:
        places = {place.id: place for place in await store.places(sql, source.ids)}
    if not places.keys() >= set(source.ids):
        raise Conflict(_CHANGED)
    opened = {id_: await _open_payload(backend, place) for id_, place in places.items()}
    documents = [opened[id_] for id_ in source.ids]
    return joined(documents) if source.are_items else documents[0]


async def _open_payload(backend: Backend, place: PayloadPlace) -> Document:
    if place.size <= SMALL_BYTES:
        return Document.of(await _whole(backend, place.id))
    if not place.layout:  # An earlier release stored it. It is packed now, once.
        packed = await backend.subprocesses.call(
            pack, await _whole(backend, place.id), key=place.id, size=place.size
        )
        async with backend.db.connection() as sql:
            await store.set_packed_once(sql, place.id, packed)
            [place] = await store.places(sql, [place.id])
    assert place.layout, "a large payload that is packed has a layout"
    layout = Layout.from_bytes(place.layout)
    return Document(_Frames(backend, place, layout.frame_offsets), 0, place.size, layout.outline)


async def _whole(backend: Backend, id_: UUID) -> bytes:
    async with backend.db.connection() as sql:
        return (await Shown.load(backend, sql, [id_])).data[id_]


def joined(documents: Sequence[Document]) -> Document:
    """Join payloads into one list, as `items_of` joins their values."""
    punctuation = _InMemory(b"[,]")
    ranges: list[tuple[Reader, int, int]] = []
    spans: list[Span] = []
    size = 0
    for document in documents:
        is_list = document.outline.kind == "list"
        own = document.outline.spans if is_list else [Span(0, document.size, 1, document.outline)]
        if own:
            first, last = (1, document.size - 1) if is_list else (0, document.size)
            ranges += [
                (punctuation, 1, 2) if size else (punctuation, 0, 1),
                (document, first, last),
            ]
            shift = size + 1 - first
            spans += [each._replace(start=each.start + shift, end=each.end + shift) for each in own]
            size += 1 + last - first
    if not spans:
        return Document.of(b"[]")
    return Document(_Ranges([*ranges, (punctuation, 2, 3)]), 0, size + 1, Outline("list", spans))


@dataclass(frozen=True)
class _InMemory:
    data: bytes

    async def read(self, start: int, end: int) -> bytes:
        return self.data[start:end]


@dataclass(frozen=True)
class _Ranges:
    """Ranges of other readers, one after another."""

    ranges: Sequence[tuple[Reader, int, int]]

    async def read(self, start: int, end: int) -> bytes:
        pieces = []
        for reader, first, last in self.ranges:
            if start < last - first and end > 0:
                pieces.append(await reader.read(first + max(start, 0), min(first + end, last)))
            start, end = start - (last - first), end - (last - first)
        return b"".join(pieces)


class _Frames:
    """A large payload's masked copy. It keeps the frames that it read last."""

    def __init__(self, backend: Backend, place: PayloadPlace, offsets: Sequence[int]) -> None:
        self._backend, self._place, self._offsets = backend, place, offsets
        self._held, self._held_start = b"", 0

    async def read(self, start: int, end: int) -> bytes:
        if start < self._held_start or end > self._held_start + len(self._held):
            first, last = start // FRAME_BYTES, (end - 1) // FRAME_BYTES
            stored = await self._stored(self._offsets[first], self._offsets[last + 1])
            self._held, self._held_start = decompressed(stored), first * FRAME_BYTES
        return self._held[start - self._held_start : end - self._held_start]

    async def _stored(self, start: int, end: int) -> bytes:
        if self._place.blob_id:
            return await filing.read(self._backend.blobs, self._place.blob_id, start, end)
        async with self._backend.db.connection() as sql:
            if (stored := await store.slice_of(sql, self._place, start, end)) is None:
                raise Conflict(_CHANGED)
        return stored
