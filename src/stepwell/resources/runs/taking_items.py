"""Chooses the items that a for_each with `maxItems` works on, and keeps the rest for later."""

from collections.abc import Mapping
from uuid import UUID, uuid5

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.interpreter.governor import Governor
from stepwell.core.interpreter.ports import TakenItem
from stepwell.core.interpreter.records import Payload, StepRecord
from stepwell.core.jsonvalue import Json, encode, rough_size
from stepwell.core.masking import Masker
from stepwell.core.phrases import count
from stepwell.resources.backend import Backend
from stepwell.resources.backlog import store
from stepwell.resources.backlog.store import Backlog
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.payloads.store import sizes
from stepwell.resources.payloads.vault import Vault
from stepwell.resources.runs import store as runs


async def take_items(
    backend: Backend,
    run: RunRow,
    masker: Masker,
    governor: Governor,
    record: StepRecord,
    most: int,
    items: list[Json],
    names: Mapping[str, Json],
) -> dict[int, tuple[UUID, TakenItem]]:
    """Return the step's items by index, each with an identity that it keeps in any run.

    Runs take turns here. Raises ClaimLost if the run is closed, and could give nothing back."""
    vault = Vault(run.definition_id, backend, masker)
    source, size = uuid5(run.identity, record.address), rough_size(items)
    batch = await governor.compute(
        lambda: uuid5(source, encode(masker.value(items)).decode()), size
    )
    step = "/".join(record.address.split("/")[::2])
    async with backend.db.transaction() as sql:
        await store.lock(sql, run.definition_id)
        await runs.keep_open(sql, run.id)
        backlog = Backlog(sql, run.definition_id, step, run.id, record.address, source, batch)
        await backlog.undo_other_batches()
        is_repeat = await backlog.has_batch()
        if items and not is_repeat:
            await _add(backlog, vault, items, names)
        rows = await backlog.take_again() or ([] if is_repeat else await backlog.take(most))
        left = await backlog.size()
    record.notes.detail.update(backlog=left)
    if left:
        record.notes.warn(f'"maxItems" leaves {count(left, "item")} waiting for a later run.')
    payloads = {id_: Payload(id_) for row in rows for id_ in (row.item_id, row.names_id)}
    async with backend.db.connection() as sql:
        taken_size = sum((await sizes(sql, payloads)).values())
    await governor.make_room(taken_size)
    async with backend.db.connection() as sql:
        await vault.load(sql, list(payloads.values()))
    return {
        row.position: (
            row.item_id,
            TakenItem(payloads[row.item_id].value, payloads[row.names_id].value),
        )
        for row in sorted(rows, key=lambda row: row.position)
    }


async def _add(
    backlog: Backlog, vault: Vault, items: list[Json], names: Mapping[str, Json]
) -> None:
    if await backlog.size() + len(items) > limits.BACKLOG_ITEMS:
        raise Failure(
            "backlog_full",
            f"The backlog would pass its limit of {limits.BACKLOG_ITEMS:,} items. "
            "Run with no items to work it off, or clear it.",
        )
    around = Payload.of(dict(names))
    await vault.save(backlog.sql, [around])
    # Items are stored a slice at a time, since a transaction may not sit idle for long.
    for start in range(0, len(items), 5000):
        payloads = list(map(Payload.of, items[start : start + 5000]))
        await vault.save(backlog.sql, payloads)
        await backlog.add([each.id for each in payloads], around.id)
