"""Lists what made no run, keeps what can be run later, and tells operators of it."""

from collections import deque
from collections.abc import Sequence

from stepwell.core.incidents import IncidentCause
from stepwell.core.together import off_the_loop
from stepwell.core.triggers.pipeline import Dropped, Stage
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, Followup, changing
from stepwell.resources.definitions.store import Stored
from stepwell.resources.drops import arrivals, store
from stepwell.resources.drops.arrivals import Arrival, Delivery
from stepwell.resources.drops.store import Entry, Lot, Sealed, Shelf
from stepwell.resources.incidents import reporting

_TYPICAL_ITEM_BYTES = 1024
# So many deliveries, of at most this size and with at most this many drops, fit on their shelf.
_MOST_TOGETHER = 100
_SMALL_BYTES = 256 * 1024
_FEW_ENTRIES = 100


class Newest:
    """Collects the drops of one arrival, and forgets those that their shelf would not keep."""

    def __init__(self) -> None:
        self._shelves = {shelf: deque[Entry](maxlen=store.BOUNDS[shelf].entries) for shelf in Shelf}

    def add(self, entry: Entry) -> None:
        self._shelves[_shelf_for(entry.dropped)].append(entry)

    @property
    def entries(self) -> list[Entry]:
        return [entry for shelf in self._shelves.values() for entry in shelf]


async def record(
    change: Change, stored: Stored, entries: Sequence[Entry], arrival: Arrival | None = None
) -> None:
    """Store drops of one arrival. Without the arrival they are only listed."""
    shelves: dict[Shelf, list[Entry]] = {}
    for entry in entries:
        shelves.setdefault(_shelf_for(entry.dropped) if arrival else Shelf.JUNK, []).append(entry)
    is_kept = shelves.keys() - {Shelf.JUNK}
    sealed = await _seal(change.backend, arrival) if arrival and is_kept else None
    for shelf in sorted(shelves):  # Each takes a lock, so the order is always the same.
        kept = None if shelf is Shelf.JUNK else sealed
        await store.shelve(change.sql, stored.id, shelf, [Lot(shelves[shelf], kept)])
    if sealed and (held := [each.dropped for each in entries if each.dropped.is_held]):
        error = await _error_about_held(change.sql, stored, held[-1].stage, held[-1].reason)
        await reporting.report(change, stored.id, IncidentCause.HELD, *error)


async def record_delivery(
    backend: Backend,
    stored: Stored,
    entries: Sequence[Entry],
    delivery: Delivery,
    later: list[Followup] | None = None,
) -> None:
    """Store drops of one delivery, and return once they are committed.

    A shelf takes one transaction at a time, and a filter may turn down most of a busy source. So
    small deliveries that are turned down at the same time share a commit.
    """
    is_small = len(delivery.raw) <= _SMALL_BYTES and len(entries) <= _FEW_ENTRIES
    if not is_small or any(_shelf_for(each.dropped) is not Shelf.UNWANTED for each in entries):
        async with changing(backend, later) as change:
            await record(change, stored, entries, delivery)
        return

    async def shelve(lots: list[Lot]) -> None:
        async with backend.db.transaction() as sql:
            await store.shelve(sql, stored.id, Shelf.UNWANTED, lots)

    lot = Lot(entries, await _seal(backend, delivery))
    await backend.gatherings.join((Shelf.UNWANTED, stored.id), lot, shelve, _MOST_TOGETHER)


async def review_held(change: Change, stored: Stored) -> None:
    """After an operator has acted, say what is still held, or resolve the incident if none is."""
    await store.lock_held_shelves(change.sql, stored.id)
    if latest := await store.latest_held(change.sql, stored.id):
        error = await _error_about_held(change.sql, stored, latest.stage, latest.reason)
        await reporting.reword(change, stored.id, IncidentCause.HELD, *error)
    else:
        await reporting.resolve(change, stored.id, IncidentCause.HELD)


async def _error_about_held(sql: Sql, stored: Stored, stage: Stage, reason: str) -> tuple[str, str]:
    """Return the incident's code and message, given the drop that was held last."""
    number = await store.count_held(sql, stored.id)
    amount = f"More than {store.MOST_COUNTED:,}" if number > store.MOST_COUNTED else number
    opening = "1 item is held." if number == 1 else f"{amount} items are held. The latest:"
    message = (
        f"{opening} {reason[:500]} Held items are kept for {store.LIFETIME.days} days: see "
        f"`stepwell hook dropped {stored.name}`, and replay or discard them."
    )
    return "held" if stage == "held" else "not_started", message


def _shelf_for(dropped: Dropped) -> Shelf:
    if dropped.stage == "duplicate":
        return Shelf.JUNK
    if dropped.stage == "signature":
        return Shelf.UNVERIFIED
    return Shelf.HELD if dropped.is_held else Shelf.UNWANTED


async def _seal(backend: Backend, arrival: Arrival) -> Sealed:
    keyring = backend.keyring
    if isinstance(arrival, Delivery):
        size = len(arrival.raw)
    else:
        size = len(arrival.items) * _TYPICAL_ITEM_BYTES
    sealed = await off_the_loop(lambda: arrivals.seal(keyring, arrival), size)
    return Sealed(sealed, keyring.current_id, arrival.arrived_at)
