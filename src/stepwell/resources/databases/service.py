"""Reads the rows of users' databases."""

from collections.abc import Sequence
from io import BytesIO

from stepwell.core import limits
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.databases.cells import to_json
from stepwell.core.databases.matching import comparisons_for
from stepwell.core.databases.ordering import Order, Place
from stepwell.core.databases.requests import Read
from stepwell.core.jsonvalue import EncodedItems, Json, encode, output_too_large, rough_size
from stepwell.core.notes import Notes
from stepwell.core.together import off_the_loop
from stepwell.db.database import Sql
from stepwell.db.paging import Page
from stepwell.db.transactions import kept_alive
from stepwell.resources.backend import Backend
from stepwell.resources.databases import store
from stepwell.resources.databases.seats import seat_at
from stepwell.resources.databases.store import Found, RowValues
from stepwell.resources.databases.table_store import Table, hold_shape
from stepwell.resources.definitions import rights
from stepwell.resources.files import store as files

Row = dict[str, Json]

_FILES_AT_ONCE = 5000
_ROWS_AT_ONCE = 20


class RowPage(Page[Json]):
    warnings: list[str]


async def table_for(sql: Sql, account: Principal, action: Action, name: str) -> Table:
    """Return the table, if the account has this right to it.

    Call it in a transaction. The table is not migrated until that ends.
    """
    await hold_shape(sql, name)
    return Table.of(await rights.authorized(sql, account, action, Kind.DATABASE, name))


async def read(
    backend: Backend, account: Principal, name: str, request: Read, notes: Notes
) -> RowPage:
    """Read a page of rows.

    Raises Failure if rows that were asked for whole do not fit in a step's output.
    """
    async with seat_at(backend, name), backend.db.transaction() as sql:
        table = await table_for(sql, account, Action.READ, name)
        order = Order.parse(table.definition, request.order_by)
        found = await _find(sql, table, order, request, notes)
        rows = [row async for batch in found.batches() for row in await shown(sql, table, batch)]
    cursor = None
    if found.count > len(rows):
        cells = [rows[-1][name] for name in order.is_descending]
        cursor = order.cursor_at(Place(cells, found.records[-1][0]))
    return RowPage(items=rows, next_cursor=cursor, warnings=notes.warnings)


async def read_whole(
    backend: Backend, account: Principal, name: str, request: Read, notes: Notes
) -> EncodedItems:
    """Return every matching row as JSON. Raises Failure if they do not fit in an output."""
    async with seat_at(backend, name), backend.db.transaction() as sql:
        table = await table_for(sql, account, Action.READ, name)
        order = Order.parse(table.definition, request.order_by)
        return await encoded(sql, table, await _find(sql, table, order, request, notes))


async def _find(sql: Sql, table: Table, order: Order, request: Read, notes: Notes) -> Found:
    place = order.place_of(request.cursor) if request.cursor else None
    comparisons = comparisons_for(table.definition, request.match, notes)
    if comparisons is None:
        return Found(0)
    return await store.read(sql, table, comparisons, order, place, request.limit, request.extent)


async def encoded(sql: Sql, table: Table, found: Found) -> EncodedItems:
    """Encode rows a batch at a time. Raises Failure once they pass the limit on an output."""
    data = BytesIO()
    data.write(b"[")
    async for batch in found.batches():
        rows = await shown(sql, table, batch)
        piece = await kept_alive(sql, json_of(rows))
        data.write(b"," * (data.tell() > 1))
        data.write(memoryview(piece)[1:-1])
        if data.tell() >= limits.OUTPUT_BYTES:
            raise output_too_large()
    data.write(b"]")
    return EncodedItems(data.getvalue(), found.count)


async def json_of(rows: list[Row]) -> bytes:
    """Encode rows a few at a time, since the encoder holds the GIL until it returns."""

    def in_slices() -> bytes:
        slices = (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE))
        return b"[%b]" % b",".join(encode(each)[1:-1] for each in slices)

    return await off_the_loop(in_slices, rough_size(rows))


async def shown(sql: Sql, table: Table, records: Sequence[RowValues]) -> list[Row]:
    """Turn the values of rows into JSON objects, with a reference for each file."""
    columns, file_columns = table.definition.columns, table.definition.file_columns

    def as_json() -> list[Row]:
        return [
            {name: to_json(record[at]) for at, name in enumerate(columns, start=1)}
            for record in records
        ]

    rows = await kept_alive(sql, off_the_loop(as_json, len(records) * table.key_bytes))
    for name in file_columns:
        for start in range(0, len(rows), _FILES_AT_ONCE):
            holders = [row for row in rows[start : start + _FILES_AT_ONCE] if row[name]]
            found = await files.find(sql, {row[name] for row in holders}) if holders else {}
            for row in holders:
                row[name] = found[row[name]].reference
    return rows
