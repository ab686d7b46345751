"""Reading rows."""

from collections.abc import Sequence

import asyncpg

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.databases.cells import to_json
from stepwell.core.databases.matching import comparisons_for
from stepwell.core.databases.ordering import Order, Place
from stepwell.core.databases.requests import Read
from stepwell.core.jsonvalue import Json
from stepwell.core.notes import Notes
from stepwell.db.database import Sql
from stepwell.db.paging import Page
from stepwell.resources.backend import Backend
from stepwell.resources.databases import store
from stepwell.resources.databases.seats import seat_at
from stepwell.resources.databases.table import Table, hold_shape
from stepwell.resources.definitions import rights
from stepwell.resources.files import store as files

Row = dict[str, Json]


class RowPage(Page[Json]):
    warnings: list[str]


async def table_for(sql: Sql, account: Principal, action: Action, name: str) -> Table:
    """In a transaction, for the length of which the table is not migrated."""
    await hold_shape(sql, name)
    return Table.of(await rights.authorized(sql, account, action, Kind.DATABASE, name))


async def read(
    backend: Backend, account: Principal, name: str, request: Read, notes: Notes
) -> RowPage:
    async with seat_at(backend, name), backend.db.transaction() as sql:
        table = await table_for(sql, account, Action.READ, name)
        order = Order.parse(table.definition, request.order_by)
        place = order.place_of(request.cursor) if request.cursor else None
        comparisons = comparisons_for(table.definition, request.match, notes)
        if comparisons is None:
            return RowPage(items=[], warnings=notes.warnings)
        found = await store.read(sql, table, comparisons, order, place, request.limit)
        rows = await shown(sql, table, found.first)
    cursor = None
    if found.count > len(rows):
        cells = [rows[-1][name] for name in order.is_descending]
        cursor = order.cursor_at(Place(cells, found.first[-1][0]))
    return RowPage(items=rows, next_cursor=cursor, warnings=notes.warnings)


async def shown(sql: Sql, table: Table, records: Sequence[asyncpg.Record]) -> list[Row]:
    """Rows as JSON, from `table.selection`."""
    definition = table.definition
    rows = [
        {name: to_json(record[at]) for at, name in enumerate(definition.columns, start=1)}
        for record in records
    ]
    cells = [(row, name) for row in rows for name in definition.file_columns if row[name]]
    found = await files.find(sql, {row[name] for row, name in cells}) if cells else {}
    for row, name in cells:
        row[name] = found[row[name]].reference
    return rows
