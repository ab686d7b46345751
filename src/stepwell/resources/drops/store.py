"""Stores the deliveries and polled items that made no run, and what is kept of them.

An automation's drops stand on four shelves. Each keeps its latest entries within bounds of its own,
so that a flood of one sort never pushes out another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal, NotRequired, TypedDict
from uuid import UUID, uuid4

from stepwell.core.jsonvalue import encode
from stepwell.core.limits import MIB
from stepwell.core.triggers.pipeline import Dropped, Stage
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

Resolution = Literal["REPLAYED", "DUPLICATE", "DISCARDED"]

LIFETIME = timedelta(days=30)
_FORGOTTEN_AT_ONCE = 5000
_LONGEST_REASON = 500
_LONGEST_NAME = 200
MOST_COUNTED = 1000
_COLUMNS = "id, seq, at, shelf, stage, detail, is_held, arrival_id, position, resolution, run_ids"
_HELD = "FROM dropped_deliveries WHERE definition_id = $1 AND is_held AND arrival_id IS NOT NULL"


class Shelf(StrEnum):
    JUNK = "junk"
    """The drop has nothing to run: it bore no signature, was too large, or is a duplicate."""
    UNVERIFIED = "unverified"
    """The drop's signature did not hold, so anyone may have sent it."""
    UNWANTED = "unwanted"
    """The drop is genuine, and the trigger turned it down."""
    HELD = "held"
    """The drop is genuine, and may well be wanted."""


@dataclass(frozen=True)
class Bounds:
    entries: int
    bytes: int


BOUNDS = {
    Shelf.JUNK: Bounds(100, 0),
    Shelf.UNVERIFIED: Bounds(10_000, 128 * MIB),
    Shelf.UNWANTED: Bounds(10_000, 128 * MIB),
    Shelf.HELD: Bounds(100_000, 512 * MIB),
}


@dataclass(frozen=True)
class Entry:
    """A drop that is about to be stored."""

    dropped: Dropped
    position: int | None = None
    """The drop's index among the items of its arrival. None stands for all of them."""
    digest: bytes | None = None
    """The hash by which a poll remembers the item."""
    provider_id: str = ""


class DropDetail(TypedDict):
    """The parts of a drop that are stored as JSON, since they may quote any delivered text."""

    reason: str
    event: str | None
    provider_id: NotRequired[str | None]
    dropped_again: NotRequired[int]


@dataclass(frozen=True)
class DropRow(Row):
    """A delivery or a polled item that made no run."""

    QUERY = f"SELECT {_COLUMNS} FROM dropped_deliveries"

    id: UUID
    seq: int
    at: datetime
    shelf: Shelf
    stage: Stage
    detail: DropDetail
    is_held: bool
    arrival_id: UUID | None
    """The id of the kept content, or None if there is nothing left to run."""
    position: int | None
    resolution: Resolution | None
    run_ids: list[UUID]

    @property
    def reason(self) -> str:
        return self.detail["reason"]

    @property
    def event(self) -> str | None:
        return self.detail["event"]

    @property
    def provider_id(self) -> str | None:
        return self.detail.get("provider_id")

    @property
    def dropped_again(self) -> int:
        """The number of its items that became drops of their own when it was replayed."""
        return self.detail.get("dropped_again", 0)


@dataclass(frozen=True)
class Sealed(Row):
    """An arrival as it is stored."""

    QUERY = "SELECT sealed, key_id, arrived_at FROM kept_arrivals"

    sealed: bytes
    key_id: str
    arrived_at: datetime


@dataclass(frozen=True)
class Lot:
    """The drops of one arrival that go on one shelf. Without the arrival they are only listed."""

    entries: Sequence[Entry]
    arrival: Sealed | None


async def shelve(sql: Sql, definition_id: UUID, shelf: Shelf, lots: Sequence[Lot]) -> None:
    """Add the lots, and remove the oldest drops beyond the bounds. It needs a transaction.

    Several lots must fit on the shelf together.
    """
    bounds, size = BOUNDS[shelf], 0
    arrivals: list[tuple[object, ...]] = []
    drops: list[tuple[object, ...]] = []
    for lot in lots:
        kept = lot.arrival
        id_ = kept and uuid4()
        for each in lot.entries[-bounds.entries :]:
            detail = encode(_detail_of(each.dropped, each.provider_id)).decode()
            is_held = bool(kept) and each.dropped.is_held
            place = (id_, kept and kept.arrived_at, each.position)
            drops.append((*place, each.dropped.stage, detail, each.digest, is_held))
        if kept:
            arrivals.append((id_, len(drops), size, kept.sealed, kept.key_id, kept.arrived_at))
            size += len(kept.sealed)
    [(last_entry, total_bytes)] = await sql.fetch(
        """
        INSERT INTO drop_shelves AS s VALUES ($1, $2, $3, $4)
        ON CONFLICT (definition_id, shelf)
        DO UPDATE SET entries = s.entries + $3, bytes = s.bytes + $4 RETURNING entries, bytes
        """,
        definition_id,
        shelf,
        len(drops),
        size,
    )
    # The shelf's row is locked from here on, so this statement sees all that came before.
    await sql.execute(
        """
        WITH old_drops AS (
            DELETE FROM dropped_deliveries
            WHERE $5::bigint > 0 AND definition_id = $1 AND shelf = $2 AND entry <= $5
        ), old_arrivals AS (
            DELETE FROM kept_arrivals WHERE ($5 > 0 OR $6::bigint > 0) AND id = ANY(ARRAY(
                SELECT id FROM kept_arrivals
                WHERE definition_id = $1 AND shelf = $2 AND last_entry <= $5
                UNION ALL
                SELECT id FROM kept_arrivals
                WHERE definition_id = $1 AND shelf = $2 AND bytes_before < $6
            ))
        ), arrivals AS (
            INSERT INTO kept_arrivals
                (id, definition_id, shelf, last_entry, bytes_before, sealed, key_id, arrived_at)
            SELECT id, $1, $2, $3::bigint + entries, $4::bigint + bytes, sealed, key_id, at
            FROM unnest(
                $7::uuid[], $8::bigint[], $9::bigint[], $10::bytea[], $11::text[],
                $12::timestamptz[]
            ) AS given (id, entries, bytes, sealed, key_id, at)
        )
        INSERT INTO dropped_deliveries
            (definition_id, shelf, entry, arrival_id, at, is_held, stage, detail, position, digest)
        SELECT $1, $2, $3 + number, arrival_id, coalesce(at, now()), is_held,
            stage, detail::json, position, digest
        FROM unnest(
            $13::uuid[], $14::timestamptz[], $15::integer[], $16::text[], $17::text[],
            $18::bytea[], $19::boolean[]
        ) WITH ORDINALITY
            AS given (arrival_id, at, position, stage, detail, digest, is_held, number)
        ORDER BY number
        """,
        definition_id,
        shelf,
        last_entry - len(drops),
        total_bytes - size,
        last_entry - bounds.entries,
        total_bytes - bounds.bytes,
        *_columns(arrivals, 6),
        *_columns(drops, 7),
    )


def _columns(rows: Sequence[tuple[object, ...]], number: int) -> list[list[object]]:
    return [[row[index] for row in rows] for index in range(number)]


def _detail_of(dropped: Dropped, provider_id: str | None) -> DropDetail:
    return {
        "reason": dropped.reason[:_LONGEST_REASON],
        "event": dropped.event and dropped.event[:_LONGEST_NAME],
        "provider_id": provider_id[:_LONGEST_NAME] if provider_id else None,
    }


async def find(sql: Sql, definition_id: UUID, id_: UUID, *, lock: bool = False) -> DropRow | None:
    locking = "FOR UPDATE" if lock else ""
    query = f"{DropRow.QUERY} WHERE definition_id = $1 AND id = $2 {locking}"
    return await DropRow.first(sql, query, definition_id, id_)


async def page(
    sql: Sql,
    definition_id: UUID,
    stage: Stage | None,
    is_kept: bool | None,
    window: Window,
    *,
    newest_first: bool = True,
) -> Page[DropRow]:
    where = {
        "definition_id = $": definition_id,
        "stage = $": stage,
        "(arrival_id IS NOT NULL) = $": is_kept,
    }
    return await page_of(sql, DropRow, where, window, newest_first=newest_first)


async def arrival(sql: Sql, id_: UUID) -> Sealed | None:
    return await Sealed.first(sql, f"{Sealed.QUERY} WHERE id = $1", id_)


async def record_dropped_again(
    sql: Sql, drop: DropRow, dropped: Dropped, new_drops: int = 0
) -> DropRow:
    """Record why a replay dropped it again, or made new drops of so many of its items.

    A drop that the trigger turns down is held no more, and nor is one that was never shown genuine.
    """
    is_forged = dropped.stage == "signature" and drop.shelf == Shelf.UNVERIFIED
    is_turned_down = (dropped.stage in ("event", "filter") or is_forged) and not dropped.is_held
    return await DropRow.one(
        sql,
        f"""
        UPDATE dropped_deliveries SET stage = $2, detail = $3, is_held = is_held AND NOT $4
        WHERE id = $1 RETURNING {_COLUMNS}
        """,
        drop.id,
        dropped.stage,
        _detail_of(dropped, drop.provider_id) | {"dropped_again": new_drops},
        is_turned_down,
    )


async def settle(
    sql: Sql, drop: DropRow, resolution: Resolution, run_ids: Sequence[UUID] = ()
) -> DropRow:
    """Close a drop that is locked. Its arrival goes with the last drop that needs it."""
    changed = await DropRow.one(
        sql,
        f"""
        UPDATE dropped_deliveries SET arrival_id = NULL, resolution = $2, run_ids = $3
        WHERE id = $1 RETURNING {_COLUMNS}
        """,
        drop.id,
        resolution,
        run_ids,
    )
    await sql.execute(
        """
        DELETE FROM kept_arrivals
        WHERE id = $1 AND NOT EXISTS (SELECT FROM dropped_deliveries WHERE arrival_id = $1)
        """,
        drop.arrival_id,
    )
    return changed


async def lock_held_shelves(sql: Sql, definition_id: UUID) -> None:
    """Keep others from holding an item until the transaction ends."""
    query = """
        SELECT FROM drop_shelves WHERE definition_id = $1 AND shelf IN ('held', 'unverified')
        ORDER BY shelf FOR UPDATE
    """
    await sql.execute(query, definition_id)


async def count_held(sql: Sql, definition_id: UUID) -> int:
    """Count the held drops, up to one past `MOST_COUNTED`."""
    query = f"SELECT count(*) FROM (SELECT {_HELD} LIMIT {MOST_COUNTED + 1}) AS held"
    return int(await sql.fetchval(query, definition_id))


async def latest_held(sql: Sql, definition_id: UUID) -> DropRow | None:
    return await DropRow.first(
        sql, f"SELECT {_COLUMNS} {_HELD} ORDER BY seq DESC LIMIT 1", definition_id
    )


async def forget_old_arrivals(sql: Sql) -> None:
    """Remove some expired arrivals. Their drops stay in the list, with nothing left to run."""
    await sql.execute(
        """
        DELETE FROM kept_arrivals WHERE id = ANY(ARRAY(
            SELECT id FROM kept_arrivals WHERE arrived_at < now() - $1::interval LIMIT $2
        ))
        """,
        LIFETIME,
        _FORGOTTEN_AT_ONCE,
    )
