"""The rows of a database. Every value is an argument."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import asyncpg

from stepwell.core.databases.cells import Cell
from stepwell.core.databases.matching import Comparison
from stepwell.core.databases.ordering import ROWS, Order, Place
from stepwell.core.definitions.database import Key
from stepwell.db.database import Sql
from stepwell.resources.databases.table import ROW_NUMBER, Table, column
from stepwell.resources.files import store as files

Cells = dict[str, Cell]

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


class _Arguments(list[Cell]):
    """Those of one statement. Each method gives the SQL that stands for what it adds."""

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
    limit: int,
) -> list[asyncpg.Record]:
    arguments = _Arguments(table)
    terms = [
        f"{column(name)} {'DESC' if is_descending else 'ASC'} NULLS LAST"
        for name, is_descending in order.is_descending.items()
    ]
    is_later = arguments.after(order, place) if place else "true"
    query = f"""
        SELECT {table.selection} FROM {table} WHERE {arguments.passing(comparisons)} AND {is_later}
        ORDER BY {", ".join([*terms, ROW_NUMBER])} LIMIT {limit}
    """
    return await sql.fetch(query, *arguments)


async def put(sql: Sql, table: Table, rows: Iterable[Cells], key: Key) -> list[asyncpg.Record]:
    """Insert them in order. With a key, a row that is there gets the cells that are given."""
    written = []
    for names, alike in groupby(rows, tuple):
        values = (f"${number}::{table.sql_type(name)}" for number, name in enumerate(names, 1))
        changes = ", ".join(f"{column(name)} = excluded.{column(name)}" for name in names)
        upsert = f"ON CONFLICT ({', '.join(map(column, key))}) DO UPDATE SET {changes}"
        query = f"""
            INSERT INTO {table} AS t ({", ".join(map(column, names))}) VALUES ({", ".join(values)})
            {upsert if key else ""} RETURNING {table.selection}
        """
        written += await sql.fetchmany(query, [list(row.values()) for row in alike])
    return written


async def update(
    sql: Sql, table: Table, comparisons: Sequence[Comparison], cells: Cells
) -> tuple[int, list[asyncpg.Record]]:
    arguments = _Arguments(table)
    changes = ", ".join(f"{column(name)} = {arguments.add(name, cells[name])}" for name in cells)
    statement = f"UPDATE {table} SET {changes} WHERE {arguments.passing(comparisons)}"
    return await _counted(sql, table, statement, arguments)


async def delete(
    sql: Sql, table: Table, comparisons: Sequence[Comparison]
) -> tuple[int, list[asyncpg.Record]]:
    arguments = _Arguments(table)
    statement = f"DELETE FROM {table} WHERE {arguments.passing(comparisons)}"
    return await _counted(sql, table, statement, arguments)


async def _counted(
    sql: Sql, table: Table, statement: str, arguments: _Arguments
) -> tuple[int, list[asyncpg.Record]]:
    """How many rows a statement changed, and the first of them."""
    rows = await sql.fetch(
        f"""
        WITH changed AS ({statement} RETURNING {table.selection})
        SELECT *, (SELECT count(*) FROM changed) FROM changed ORDER BY 1 LIMIT {ROWS}
        """,
        *arguments,
    )
    return rows[0][-1] if rows else 0, rows


async def take_turn(sql: Sql, table: Table) -> None:
    """Two bulk writes that came to the same rows in different orders would deadlock."""
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", table.part("bulk"))


async def every_row(sql: Sql, table: Table) -> "asyncpg.cursor.Cursor[asyncpg.Record]":
    return await sql.cursor(f"SELECT {table.selection} FROM {table} ORDER BY {ROW_NUMBER}")


async def release_files_in_no_cell(sql: Sql, table: Table) -> None:
    conditions = [
        f"NOT EXISTS (SELECT FROM {table} t WHERE t.{column(name)} = files.id)"
        for name in table.definition.file_columns
    ]
    where = " AND ".join(["home_id = $2", *conditions])
    await files.release(sql, files.KEPT_AFTER_REPLACEMENT, where, table.id)
