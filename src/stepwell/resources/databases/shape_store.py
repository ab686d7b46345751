"""The statements that make and alter a database's table."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

import asyncpg

from stepwell.core.databases.cells import Cell
from stepwell.core.databases.definition import Key
from stepwell.db.database import Sql
from stepwell.resources.databases.store import batch_size, checking_keys
from stepwell.resources.databases.table_store import ROW_NUMBER, Table, column, quoted

_SPARE = '" {}"'
"""The pattern for a temporary column name. No user's column starts with a space."""


class ColumnInUse(Exception):
    """Something that was made directly in PostgreSQL, such as a view, depends on a column."""


@asynccontextmanager
async def altering(sql: Sql) -> AsyncIterator[None]:
    """Alter a table within a savepoint. Raises ColumnInUse, which says what depends on it."""
    try:
        async with sql.transaction():
            yield
    except asyncpg.DependentObjectsStillExistError as error:
        raise ColumnInUse(error.as_dict()["detail"].splitlines()[0]) from None


async def create(sql: Sql, table: Table) -> None:
    columns = (f"{column(name)} {table.sql_type(name)}" for name in table.definition.columns)
    await sql.execute(f"""
        CREATE TABLE {table} (
            {ROW_NUMBER} bigint
                GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME databases.{quoted(table.part("next"))})
                CONSTRAINT {quoted(table.part("rows"))} PRIMARY KEY,
            {", ".join(columns)}
        )
    """)


async def add_key(sql: Sql, table: Table, key: Key) -> None:
    columns = ", ".join(map(column, key))
    with checking_keys():
        await sql.execute(
            f"CREATE UNIQUE INDEX {quoted(table.index_of(key))} ON {table} ({columns})"
        )


async def drop_key(sql: Sql, table: Table, key: Key) -> None:
    await sql.execute(f"DROP INDEX databases.{quoted(table.index_of(key))}")


async def add_column(sql: Sql, table: Table, name: str) -> None:
    await sql.execute(f"ALTER TABLE {table} ADD {column(name)} {table.sql_type(name)}")


async def drop_column(sql: Sql, table: Table, name: str) -> None:
    await sql.execute(f"ALTER TABLE {table} DROP {column(name)}")


async def count_values(sql: Sql, table: Table, name: str) -> int:
    number: int = await sql.fetchval(f"SELECT count({column(name)}) FROM {table}")
    return number


async def rename(sql: Sql, table: Table, new_names: Mapping[str, str]) -> None:
    """Rename columns by way of spare names, since one may take the name of another."""
    for number, old in enumerate(new_names):
        await sql.execute(f"ALTER TABLE {table} RENAME {column(old)} TO {_SPARE.format(number)}")
    for number, new in enumerate(new_names.values()):
        await sql.execute(f"ALTER TABLE {table} RENAME {_SPARE.format(number)} TO {column(new)}")


async def retype(
    sql: Sql, table: Table, name: str, old_sql_type: str, convert: Callable[[Cell], Cell]
) -> None:
    """Give a column the type that the definition has, passing each value through `convert`."""
    old = _SPARE.format("old")
    await sql.execute(f"ALTER TABLE {table} RENAME {column(name)} TO {old}")
    await add_column(sql, table, name)
    size = await batch_size(sql, table, f"octet_length({old}::text)")
    select = f"""
        SELECT {ROW_NUMBER}, {old}::{old_sql_type} FROM {table}
        WHERE {ROW_NUMBER} > $1 AND {old} IS NOT NULL ORDER BY 1 LIMIT {size}
    """
    update = f"""
        UPDATE {table} SET {column(name)} = $2::{table.sql_type(name)} WHERE {ROW_NUMBER} = $1
    """
    last = 0
    while rows := await sql.fetch(select, last):
        await sql.executemany(update, [(number, convert(cell)) for number, cell in rows])
        last = rows[-1][0]
    await sql.execute(f"ALTER TABLE {table} DROP {old}")
