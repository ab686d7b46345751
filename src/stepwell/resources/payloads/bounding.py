"""Keeps a record small, by leaving out the values that do not fit and saying where they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import quote
from uuid import UUID

from pydantic import Field, PrivateAttr

from stepwell.core import limits
from stepwell.core.errors import Unavailable
from stepwell.core.jsonvalue import Json
from stepwell.core.view import Encoded, View
from stepwell.db.database import Sql
from stepwell.resources.payloads import store
from stepwell.resources.payloads.packing import PREVIEW_BYTES, SMALL_BYTES, decompressed
from stepwell.resources.payloads.shown import Shown
from stepwell.resources.payloads.store import PayloadHead

_INLINE_BYTES = limits.RECORD_BYTES // 2
"""The room for values in a record that cannot hold all. Previews and addresses need some too."""
_ALL_PREVIEWS_BYTES = 64 * 1024
_NEVER_OMITTED = 200
"""Saying where a value is would take more bytes than this."""


@dataclass(frozen=True)
class Payloads:
    """A value that is stored as one payload, or a list of items that is stored as any number."""

    ids: Sequence[UUID]
    are_items: bool = False

    @classmethod
    def one(cls, id_: UUID | None) -> Self | None:
        return cls([id_]) if id_ else None


Source = Payloads | bytes
"""Where a record's value is: in payloads, or at hand as JSON."""


class Omitted(View):
    """A value that is too large to be shown in its place."""

    size: int
    """The bytes of its JSON."""
    count: int | None
    """The number of its items, keys or characters, if that is known."""
    preview: str
    """The start of its JSON."""
    url: str
    """The address on the API that gives it in pages or, with `whole=true`, all at once."""

    _source: Source = PrivateAttr(b"null")

    @property
    def source(self) -> Source:
        return self._source


Omissions = Annotated[
    dict[str, Omitted],
    Field(
        default_factory=dict,
        exclude_if=lambda omitted: not omitted,
        description="The values that are too large to be shown, by name. It is absent if none is.",
    ),
]


def address_of(collection: str, id_: UUID, select: str) -> str:
    return f"/v1/{collection}/{id_}/payload?select={quote(select, errors='surrogatepass')}"


@dataclass(frozen=True)
class Bounded:
    """The values of one record, each under the path that selects it."""

    inline: Mapping[str, Encoded]
    omitted: Mapping[str, Omitted]

    def fields(self, *names: str, under: str = "") -> dict[str, Json]:
        """Return these fields of a view, and its `omitted`."""
        paths = {name: f"{under}{name}" for name in names}
        omitted = {name: self.omitted[path] for name, path in paths.items() if path in self.omitted}
        return {name: self.inline.get(path) for name, path in paths.items()} | {"omitted": omitted}


async def bounded(
    sql: Sql,
    record: tuple[str, UUID],
    sources: Mapping[str, Source | None],
    result: str = "",
) -> Bounded:
    """Load the values of a record, given as its collection and id, that fit into it.

    If not all do, the `result` goes first, and then the smallest.
    """
    present = {path: source for path, source in sources.items() if source is not None}
    ids = {id_ for each in present.values() if isinstance(each, Payloads) for id_ in each.ids}
    heads = _Heads(await store.heads(sql, ids) if ids else [])
    sizes = {path: heads.size(source) for path, source in present.items()}
    left_out = _left_out(sizes, result)
    inline = {path: source for path, source in present.items() if path not in left_out}
    wanted = {id_ for each in inline.values() if isinstance(each, Payloads) for id_ in each.ids}
    larger = await _from_rows(sql, [id_ for id_ in wanted if not heads.is_whole(id_)])
    shown = Shown({id_: heads.start(id_) for id_ in wanted} | larger)
    room = min(PREVIEW_BYTES, _ALL_PREVIEWS_BYTES // max(len(left_out), 1))
    omitted = {}
    for path in left_out:
        omitted[path] = Omitted(
            size=sizes[path],
            count=heads.count(present[path]),
            preview=heads.preview(present[path])[:room].decode(errors="ignore"),
            url=address_of(*record, path),
        )
        omitted[path]._source = present[path]
    return Bounded({path: _encoded(source, shown) for path, source in inline.items()}, omitted)


async def _from_rows(sql: Sql, ids: Sequence[UUID]) -> dict[UUID, bytes]:
    """Load payloads that are small enough to be inline, and so are not in file storage."""
    rows = await store.find_shown(sql, ids) if ids else []
    found = {row.id: decompressed(row.data) for row in rows if not row.blob_id}
    if len(found) < len(ids):
        raise Unavailable("The record changed while it was being read. Ask for it again.")
    return found


def _left_out(sizes: Mapping[str, int], result: str) -> set[str]:
    if sum(sizes.values()) <= limits.RECORD_BYTES:
        return set()
    room, left_out = _INLINE_BYTES, set()
    for path in sorted(sizes, key=lambda path: (path != result, sizes[path])):
        if sizes[path] <= max(room, _NEVER_OMITTED):
            room -= sizes[path]
        else:
            left_out.add(path)
    return left_out


def _encoded(source: Source, shown: Shown) -> Encoded:
    if isinstance(source, bytes):
        return Encoded((source,))
    return shown.items(source.ids) if source.are_items else shown.value(source.ids[0])


class _Heads:
    """Describes values from the heads of their payloads."""

    def __init__(self, rows: Sequence[PayloadHead]) -> None:
        self._rows = {row.id: row for row in rows}
        self._starts = {row.id: decompressed(row.start) for row in rows}

    def is_whole(self, id_: UUID) -> bool:
        return self._rows[id_].size <= SMALL_BYTES

    def start(self, id_: UUID) -> bytes:
        return self._starts[id_]

    def _is_list(self, id_: UUID) -> bool:
        return self._starts[id_].startswith(b"[")

    def size(self, source: Source) -> int:
        if isinstance(source, bytes):
            return len(source)
        if not source.are_items:
            return self._rows[source.ids[0]].size
        members = [self._rows[id_].size - 2 * self._is_list(id_) for id_ in source.ids]
        return max(2, 1 + sum(size + 1 for size in members if size))

    def count(self, source: Source) -> int | None:
        """Count a value's members, unless that would take parsing it."""
        if isinstance(source, bytes):
            return None
        counts = [
            1 if source.are_items and not self._is_list(id_) else self._rows[id_].member_count
            for id_ in source.ids
        ]
        return None if None in counts else sum(filter(None, counts))

    def preview(self, source: Source) -> bytes:
        if isinstance(source, bytes):
            return source
        # Each payload that is not whole here is longer than any preview, so a cut is never seen.
        starts = {id_: self._starts[id_][:PREVIEW_BYTES] for id_ in source.ids}
        ends = {id_: b"" if len(starts[id_]) == self._rows[id_].size else b"]" for id_ in starts}
        shown = Shown({id_: starts[id_] + ends[id_] for id_ in starts})
        return b"".join(_encoded(source, shown).pieces)
