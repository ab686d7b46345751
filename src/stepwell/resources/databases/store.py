"""Reads and writes the rows of a user's database. Every value is passed as an argument."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

import asyncpg
from asyncpg.cursor import Cursor

from stepwell.core import limits
from stepwell.core.databases.cells import Cell
from stepwell.core.databases.definition import Key
from stepwell.core.databases.matching import Comparison
from stepwell.core.databases.ordering import PAGE_BYTES, ROWS, Order, Place
from stepwell.core.databases.requests import Extent
from stepwell.core.jsonvalue import output_too_large
from stepwell.db.database import Sql
from stepwell.resources.databases.table_store import ROW_NUMBER, Table, column
from stepwell.resources.files import store as files

Cells = dict[str, Cell]
RowValues = tuple[Cell, ...]
"""A row's number, and then its cells in the order of the definition's columns."""

_BATCH = 5000

# None of these is LIKE, so "%" and "_" in a value are plain characters.
_CONDITIONS = {
    "eq": "{column} = {value}",
    "ne": "{column} IS DISTINCT FROM {value}",
    "gt": "{column} > {value}",
    "gte": "{column} >= {value}",
    "lt": "{column} < {value}",
    "lte": "{column} <= {value}",
    "in": "{column} = ANY({value}[])",
    "notIn": "({column} = ANY({value}[])) IS NOT TRUE",
    "contains": "strpos({column}, {value}) > 0",
    "notContains": "(strpos({column}, {value}) > 0) IS NOT TRUE",
    "startsWith": "starts_with({column}, {value})",
    "endsWith": "right({column}, length({value})) = {value}",
    "empty": "({column}::text <> ALL({empty})) IS NOT TRUE",
    "notEmpty": "{column}::text <> ALL({empty})",
}


@dataclass(frozen=True)
class Found:
    """The rows that a statement found or changed, and how many there are in all."""

    count: int
    records: Sequence[RowValues] = ()
    """As many rows as the extent allows, or the first batch. Each begins with `table.selection`."""
    rest: "Cursor[asyncpg.Record] | None" = None

    async def batches(self) -> AsyncIterator[Sequence[RowValues]]:
        """Yield all of the records. Call it within the transaction that found them."""
        records = self.records
        while records:
            yield records
            records = _values(await self.rest.fetch(_BATCH)) if self.rest else ()


def _values(records: Iterable[asyncpg.Record]) -> list[RowValues]:
    return list(map(tuple, records))


class KeyRefused(Exception):
    """A unique key cannot hold some row. PostgreSQL's message quotes values, so it is left out."""


class KeyTooLong(KeyRefused):
    """A row's values do not fit in an entry of the key's index."""


class DuplicateKey(KeyRefused):
    """Two rows have the same values in the key with this index."""

    def __init__(self, index: str | None) -> None:
        super().__init__(index)
        self.index = index


@contextmanager
def checking_keys() -> Iterator[None]:
    """Raise KeyRefused for a statement that a unique key does not allow."""
    try:
        yield
    except asyncpg.UniqueViolationError as error:
        raise DuplicateKey(error.as_dict().get("constraint_name")) from None
    except asyncpg.ProgramLimitExceededError:
        raise KeyTooLong from None


class _Arguments(list[Cell]):
    """The arguments of one statement. Each method returns the SQL for those that it adds."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, name: str, cell: Cell) -> str:
        self.append(cell)
        return f"${len(self)}::{self._table.sql_type(name)}"

    def passing(self, comparisons: Iterable[Comparison]) -> str:
        return " AND ".join(map(self._condition, comparisons)) or "true"

    def _condition(self, each: Comparison) -> str:
        is_json = self._table.sql_type(each.column) == "json"
        return _CONDITIONS[each.op].format(
            column=column(each.column),
            value=each.value is not None and self.add(each.column, each.value),
            empty="""ARRAY['""', '[]', '{}']""" if is_json else "ARRAY['']",
        )

    def after(self, order: Order, place: Place) -> str:
        self.append(place.row_number)
        later = f"{ROW_NUMBER} > ${len(self)}"
        for name, cell in reversed(list(zip(order.is_descending, place.cells, strict=True))):
            own = column(name)
            if cell is None:
                later = f"({own} IS NULL AND {later})"
            else:
                value, beyond = self.add(name, cell), "<" if order.is_descending[name] else ">"
                later = f"({own} {beyond} {value} OR {own} IS NULL OR {own} = {value} AND {later})"
        return later


async def read(
    sql: Sql,
    table: Table,
    comparisons: Sequence[Comparison],
    order: Order,
    place: Place | None,
    limit: int | None,
    extent: Extent,
) -> Found:
    """Find the matching rows, and count them up to one past the limit.

    It takes one statement, and so reads from one snapshot.
    """
    # With no limit, it stops where the keys alone would be too large for an output.
    limit = limit or (ROWS if extent is Extent.PAGE else limits.OUTPUT_BYTES // table.key_bytes + 1)
    arguments = _Arguments(table)
    terms = [
        f"{column(name)} {'DESC' if is_descending else 'ASC'} NULLS LAST"
        for name, is_descending in order.is_descending.items()
    ]
    is_later = arguments.after(order, place) if place else "true"
    order_by = ", ".join([*terms, ROW_NUMBER])
    query = f"""
        SELECT {table.selection} FROM {table} WHERE {arguments.passing(comparisons)} AND {is_later}
        ORDER BY {order_by} LIMIT {limit + 1}
    """
    return await _found(sql, table, query, arguments, extent, order_by, limit)


async def numbered(sql: Sql, table: Table, numbers: Sequence[int], extent: Extent) -> Found:
    query = f"""
        SELECT {table.selection}, " place" FROM {table}
        JOIN unnest($1::bigint[]) WITH ORDINALITY AS wanted ({ROW_NUMBER}, " place")
        USING ({ROW_NUMBER})
    """
    return await _found(sql, table, query, [numbers], extent, '" place"')


async def put(sql: Sql, table: Table, rows: Iterable[Cells], key: Key) -> list[int]:
    """Insert rows and return their numbers. With a key, an existing row gets the given cells."""
    written = []
    for names, alike in groupby(rows, tuple):
        values = (f"${number}::{table.sql_type(name)}" for number, name in enumerate(names, 1))
        changes = ", ".join(f"{column(name)} = excluded.{column(name)}" for name in names)
        upsert = f"ON CONFLICT ({', '.join(map(column, key))}) DO UPDATE SET {changes}"
        query = f"""
            INSERT INTO {table} AS t ({", ".join(map(column, names))}) VALUES ({", ".join(values)})
            {upsert if key else ""} RETURNING {ROW_NUMBER}
        """
        with checking_keys():
            written += await sql.fetchmany(query, [list(row.values()) for row in alike])
    return [number for [number] in written]


async def update(
    sql: Sql, table: Table, comparisons: Sequence[Comparison], cells: Cells, extent: Extent
) -> Found:
    arguments = _Arguments(table)
    changes = ", ".join(f"{column(name)} = {arguments.add(name, cells[name])}" for name in cells)
    statement = f"UPDATE {table} SET {changes} WHERE {arguments.passing(comparisons)}"
    with checking_keys():
        return await _found(
            sql, table, f"{statement} RETURNING {table.selection}", arguments, extent
        )


async def delete(
    sql: Sql, table: Table, comparisons: Sequence[Comparison], extent: Extent
) -> Found:
    arguments = _Arguments(table)
    statement = f"DELETE FROM {table} WHERE {arguments.passing(comparisons)}"
    return await _found(sql, table, f"{statement} RETURNING {table.selection}", arguments, extent)


async def _found(
    sql: Sql,
    table: Table,
    statement: str,
    arguments: Sequence[Cell],
    extent: Extent,
    order_by: str = ROW_NUMBER,
    limit: int | None = None,
) -> Found:
    """Run a statement, and return its count with as many of its rows as the extent allows.

    Rows are measured in PostgreSQL, so that those which do not fit never reach this process.
    """
    found = f"WITH found AS ({statement})"
    if extent is Extent.NONE:
        return Found(await sql.fetchval(f"{found} SELECT count(*) FROM found", *arguments))
    if extent is Extent.PAGE:
        rows = await sql.fetch(f"{found}, {_page(table, order_by, limit or ROWS)}", *arguments)
        return Found(rows[0][-1] if rows else 0, _values(rows))
    cursor = await sql.cursor(f"{found}, {_whole(table, order_by, limit)}", *arguments)
    rows = await cursor.fetch(_BATCH)
    count, first_row_number = rows[0][-1], rows[0][0]
    if count and first_row_number is None:
        raise output_too_large()
    return Found(count, _values(rows) if count else (), cursor if len(rows) == _BATCH else None)


def _page(table: Table, order_by: str, limit: int) -> str:
    """Return SQL for the rows of `found` that fit in a page, each followed by the total count."""
    return f"""
        page AS (
            SELECT *, sum({table.row_size}) OVER earlier AS " bytes"
            FROM (SELECT * FROM found ORDER BY {order_by} LIMIT {limit}) AS first
            WINDOW earlier AS (ORDER BY {order_by} ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
        )
        SELECT *, (SELECT count(*) FROM found) AS " count" FROM page
        WHERE coalesce(" bytes", 0) < {PAGE_BYTES} ORDER BY {order_by}
    """


def _whole(table: Table, order_by: str, limit: int | None) -> str:
    """Return SQL for all the rows of `found`, each followed by the total count.

    If there are none, or they are too large for an output, it gives one row with only the count.
    """
    return f"""
        wanted AS (SELECT * FROM found ORDER BY {order_by} LIMIT {limit or "ALL"})
        SELECT wanted.*, " count" FROM (SELECT count(*) AS " count" FROM found) AS total
        LEFT JOIN wanted ON (SELECT sum({table.encoded_size}) FROM wanted) <= {limits.OUTPUT_BYTES}
        ORDER BY {order_by}
    """


async def lock_for_bulk_write(sql: Sql, table: Table) -> None:
    """Wait until no other bulk write to the table is under way.

    Two that came to the same rows in different orders would deadlock.
    """
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", table.part("bulk"))


async def batch_size(sql: Sql, table: Table, row_size: str) -> int:
    """Return how many rows to hold at once, when going through all of them."""
    largest: int | None = await sql.fetchval(f"SELECT max({row_size}) FROM {table}")
    return min(ROWS, PAGE_BYTES // (largest or 1) + 1)


async def every_row(sql: Sql, table: Table) -> AsyncIterator[list[RowValues]]:
    size = await batch_size(sql, table, table.row_size)
    cursor = await sql.cursor(f"SELECT {table.selection} FROM {table} ORDER BY {ROW_NUMBER}")
    while records := await cursor.fetch(size):
        yield _values(records)


async def release_files_in_no_cell(sql: Sql, table: Table) -> None:
    conditions = [
        f"NOT EXISTS (SELECT FROM {table} t WHERE t.{column(name)} = files.id)"
        for name in table.definition.file_columns
    ]
    where = " AND ".join(["home_id = $2", *conditions])
    await files.release(sql, files.KEPT_AFTER_REPLACEMENT, where, table.id)
