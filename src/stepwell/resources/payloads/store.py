"""Stores inputs, outputs and results. Each is stored once, and referred to by id."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.errands.store import Errand
from stepwell.resources.payloads.packing import PREVIEW_BYTES, SMALL_BYTES, Packed

_TYPES = {
    "id": "uuid",
    "shown": "bytea",
    "size": "integer",
    "member_count": "integer",
    "preview": "bytea",
    "layout": "bytea",
    "gaps": "bytea",
    "sealed": "bytea",
    "key_id": "text",
    "blob_id": "uuid",
    "blob_size": "integer",
}
_COLUMNS = ", ".join(_TYPES)
_SIZE = "coalesce(size, length(shown))"
_AROUND_DATA = f"""
    id, gaps, {_SIZE} AS size, blob_id, blob_size,
    CASE WHEN blob_id IS NOT NULL THEN layout END AS layout
"""


@dataclass(frozen=True)
class NewPayload:
    """A payload's row as it is to be written."""

    id: UUID
    packed: Packed
    gaps: bytes | None
    sealed: bytes | None
    key_id: str | None
    blob_id: UUID | None = None
    blob_size: int | None = None

    @property
    def columns(self) -> list[object]:
        values = vars(self) | vars(self.packed)
        return [values[name] for name in _TYPES]


@cache
def insertion(first: int, only_if: str = "true") -> str:
    """Return the INSERT whose $1 is the execution, and whose `arrays_of` begin at `first`."""
    arrays = ", ".join(f"${at}::{type_}[]" for at, type_ in enumerate(_TYPES.values(), first))
    return f"""
        INSERT INTO payloads (execution_id, {_COLUMNS}) SELECT $1, * FROM unnest({arrays})
        WHERE {only_if} ON CONFLICT DO NOTHING
    """


def arrays_of(rows: Sequence[NewPayload]) -> list[Sequence[object]]:
    """Return the rows by column, in an order that keeps two writers of them from a deadlock."""
    ordered = (row.columns for row in sorted(rows, key=lambda row: row.id))
    return list(zip(*ordered, strict=True)) if rows else [()] * len(_TYPES)


async def insert(sql: Sql, execution_id: UUID, rows: Sequence[NewPayload]) -> None:
    if rows:
        await sql.execute(insertion(2), execution_id, *arrays_of(rows))


async def sizes(sql: Sql, ids: Collection[UUID]) -> dict[UUID, int]:
    """Return the bytes of JSON in each of these payloads that is stored."""
    rows = await sql.fetch(f"SELECT id, {_SIZE} FROM payloads WHERE id = ANY($1)", list(ids))
    return {row[0]: row[1] for row in rows}


@dataclass(frozen=True)
class PayloadRow(Row):
    """A payload's compressed JSON, which is encrypted if it has a key id."""

    QUERY = f"""
        SELECT coalesce(sealed, shown) AS data, key_id, {_AROUND_DATA}
        FROM payloads WHERE id = ANY($1)
    """

    id: UUID
    data: bytes
    key_id: str | None
    gaps: bytes | None
    """The places where a value was missing when it was built, as JSON from `describe_gaps`."""
    size: int
    blob_id: UUID | None
    blob_size: int | None
    layout: bytes | None


async def find(sql: Sql, ids: Collection[UUID], most: int | None = None) -> list[PayloadRow]:
    """Find payloads by id, but none that has more than `most` bytes of JSON."""
    query = f"{PayloadRow.QUERY} AND ({_SIZE} > $2) IS NOT TRUE"
    return await PayloadRow.all(sql, query, list(ids), most)


async def find_shown(sql: Sql, ids: Collection[UUID]) -> list[PayloadRow]:
    """Return the payloads as their masked copies, which are never encrypted."""
    query = f"SELECT shown AS data, NULL AS key_id, {_AROUND_DATA} FROM payloads WHERE id = ANY($1)"
    return await PayloadRow.all(sql, query, list(ids))


@dataclass(frozen=True)
class PayloadHead(Row):
    """What can be learnt of a payload's masked copy at little cost, however large it is."""

    QUERY = f"""
        SELECT id, {_SIZE} AS size, member_count, CASE WHEN {_SIZE} <= {SMALL_BYTES} THEN shown
            ELSE coalesce(preview, substring(shown FOR {PREVIEW_BYTES})) END AS start
        FROM payloads WHERE id = ANY($1)
    """

    id: UUID
    size: int
    member_count: int | None
    start: bytes
    """All of a small payload as it is stored, or the first bytes of a larger one's JSON."""


async def heads(sql: Sql, ids: Collection[UUID]) -> list[PayloadHead]:
    return await PayloadHead.all(sql, PayloadHead.QUERY, list(ids))


@dataclass(frozen=True)
class PayloadPlace(Row):
    """Where a payload's masked copy is. One that is small, or not packed yet, has no layout."""

    QUERY = f"SELECT id, {_SIZE} AS size, layout, blob_id FROM payloads WHERE id = ANY($1)"

    id: UUID
    size: int
    layout: bytes | None
    blob_id: UUID | None


async def places(sql: Sql, ids: Collection[UUID]) -> list[PayloadPlace]:
    return await PayloadPlace.all(sql, PayloadPlace.QUERY, list(ids))


async def slice_of(sql: Sql, place: PayloadPlace, start: int, end: int) -> bytes | None:
    """Return stored bytes of the masked copy, or None if it has been masked anew or purged."""
    found: bytes | None = await sql.fetchval(
        """
        SELECT substring(shown FROM $3::integer + 1 FOR $4::integer) FROM payloads
        WHERE id = $1 AND layout IS NOT DISTINCT FROM $2
        """,
        *(place.id, place.layout, start, end - start),
    )
    return found


async def set_packed_once(sql: Sql, id_: UUID, packed: Packed) -> None:
    """Replace a masked copy that is stored as plain JSON with no size."""
    await sql.execute(
        """
        UPDATE payloads SET (shown, size, member_count, preview, layout) = ($2, $3, $4, $5, $6)
        WHERE id = $1 AND size IS NULL
        """,
        *(id_, *vars(packed).values()),
    )


async def replace(sql: Sql, old: PayloadRow, new: NewPayload) -> bool:
    """Replace a payload unless another worker has sealed it anew, and return whether it landed."""
    values = ", ".join(f"${at}" for at in range(1, len(_TYPES) + 1))
    async with sql.transaction():
        landed = await sql.fetch(
            f"""
            UPDATE payloads SET ({_COLUMNS}) = ({values})
            WHERE id = $1 AND sealed IS NOT DISTINCT FROM ${len(_TYPES) + 1} RETURNING 1
            """,
            *new.columns,
            old.data if old.key_id else None,
        )
        if unused := old.blob_id if landed else new.blob_id:
            await Errand.DROP_BLOB.write(sql, unused)
    return bool(landed)


async def remove(sql: Sql, where: str, *arguments: object) -> None:
    """Remove the payloads `p` that meet a condition, and have their blobs dropped."""
    blob_ids = await sql.fetchval(
        f"""
        WITH gone AS (DELETE FROM payloads p WHERE {where} RETURNING blob_id)
        SELECT array_agg(blob_id ORDER BY blob_id) FROM gone WHERE blob_id IS NOT NULL
        """,
        *arguments,
    )
    for blob_id in blob_ids or ():
        await Errand.DROP_BLOB.write(sql, blob_id)
