"""Listing what made no run, keeping what can be run later, and telling operators of it."""

from collections.abc import Sequence
from uuid import UUID

from stepwell.core.incidents import IncidentCause
from stepwell.core.phrases import count
from stepwell.core.together import off_the_loop
from stepwell.core.triggers.pipeline import Dropped
from stepwell.resources.change import Change
from stepwell.resources.definitions.store import Stored
from stepwell.resources.drops import arrivals, store
from stepwell.resources.drops.arrivals import Arrival, Delivery
from stepwell.resources.drops.store import Entry, Sealed, Shelf
from stepwell.resources.incidents import reporting

_TYPICAL_ITEM_BYTES = 1024


async def record(
    change: Change, stored: Stored, entries: Sequence[Entry], arrival: Arrival | None = None
) -> None:
    """Store drops of one arrival. Without the arrival they are only listed."""
    shelves: dict[Shelf, list[Entry]] = {}
    for entry in entries:
        shelves.setdefault(_shelf_for(entry.dropped) if arrival else Shelf.JUNK, []).append(entry)
    sealed = await _seal(change, arrival) if arrival and shelves.keys() - {Shelf.JUNK} else None
    for shelf in sorted(shelves):  # Each takes a lock, so the order is always the same.
        kept = None if shelf is Shelf.JUNK else sealed
        await store.shelve(change.sql, stored.id, shelf, shelves[shelf], kept)
    if held := shelves.get(Shelf.HELD):
        latest = held[-1].dropped
        message = (
            f"{count(len(held), 'item')} made no run. {str(latest)[:500]} Held items are kept for "
            f"{store.LIFETIME.days} days: see `stepwell hook dropped {stored.name}`, and replay or "
            "discard them."
        )
        code = "held" if latest.stage == "held" else "not_started"
        await reporting.report(change, stored.id, IncidentCause.HELD, code, message)


async def resolve_unless_held(change: Change, definition_id: UUID) -> None:
    """Resolve the incident about held items, once an operator has dealt with the last."""
    if not await store.holds_any(change.sql, definition_id):
        await reporting.resolve(change, definition_id, IncidentCause.HELD)


def _shelf_for(dropped: Dropped) -> Shelf:
    if dropped.stage == "duplicate":
        return Shelf.JUNK
    if dropped.stage == "signature":
        return Shelf.UNVERIFIED
    return Shelf.HELD if dropped.is_held else Shelf.UNWANTED


async def _seal(change: Change, arrival: Arrival) -> Sealed:
    keyring = change.backend.keyring
    if isinstance(arrival, Delivery):
        size = len(arrival.raw)
    else:
        size = len(arrival.items) * _TYPICAL_ITEM_BYTES
    sealed = await off_the_loop(lambda: arrivals.seal(keyring, arrival), size)
    return Sealed(sealed, keyring.current_id, arrival.arrived_at)
