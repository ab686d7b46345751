"""A database's table, and the only place where its names become SQL."""

import hashlib
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from stepwell.core.databases.cells import ColumnType
from stepwell.core.databases.definition import NAME_BYTES, Database, Key
from stepwell.core.jsonvalue import encode
from stepwell.db.database import Sql
from stepwell.resources.definitions.store import Stored

ROW_NUMBER = "_row"
SQL_TYPES: dict[ColumnType, str] = {
    "text": "text",
    "integer": "bigint",
    "decimal": "numeric",
    "boolean": "boolean",
    "datetime": "timestamptz",
    "json": "json",
    "file": "uuid",
}

_ENCODED_BYTES: dict[ColumnType, str] = {
    "text": "octet_length({cell}) + 2",
    "integer": "length({cell}::text)",
    "decimal": "length({cell}::text) + 2",
    "boolean": "length({cell}::text)",
    "datetime": "CASE WHEN {cell} IS NOT NULL THEN 29 END",
    "json": "octet_length({cell}::text)",
    "file": "CASE WHEN {cell} IS NOT NULL THEN 80 END",
}
"""SQL for the fewest bytes that a cell of each type takes as JSON, unless it is null."""

_RESERVED_NAMES = (ROW_NUMBER, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def column(name: str) -> str:
    """Return a column's name as SQL.

    A name that the table needs for itself gets a space after it, which no user's name has.
    """
    return quoted(f"{name} " if name in _RESERVED_NAMES else name)


async def hold_shape(sql: Sql, name: str, *, to_change: bool = False) -> None:
    """Lock a database's shape until the transaction ends.

    A definition that is read after this fits its table for that long.
    """
    lock = "pg_advisory_xact_lock" if to_change else "pg_advisory_xact_lock_shared"
    await sql.execute(f"SELECT {lock}(hashtextextended('database/' || $1, 0))", name)


@dataclass(frozen=True)
class Table:
    """The PostgreSQL table of a user's database. As a string, it is the table's name in SQL."""

    id: UUID
    definition: Database

    @classmethod
    def of(cls, stored: Stored) -> Self:
        return cls(stored.id, stored.read_as(Database))

    def __str__(self) -> str:
        name = self.definition.name
        fitting = name if len(name) <= NAME_BYTES else f"{name[:30]}#{self.id.hex}"
        return f"databases.{quoted(fitting)}"

    def part(self, name: str) -> str:
        """Return the name for an index, a sequence or a lock that belongs to this table.

        Indexes and sequences share a namespace with the tables, whose names never start with "#".
        """
        return f"#{self.id.hex}-{name}"

    def index_of(self, key: Key) -> str:
        return self.part(hashlib.sha256(encode(key)).hexdigest()[:16])

    def sql_type(self, name: str) -> str:
        return SQL_TYPES[self.definition.type_of(name)]

    @property
    def selection(self) -> str:
        """The SQL that selects a row's number, and then its cells.

        The casts change a statement's text along with a column's type, so a connection never runs
        one that it prepared before a migration.
        """
        cells = (f"{column(name)}::{self.sql_type(name)}" for name in self.definition.columns)
        return ", ".join([ROW_NUMBER, *cells])

    @property
    def row_size(self) -> str:
        """The SQL for the size in bytes of those cells of a row that can be large."""
        sizes = (
            f"coalesce(octet_length({column(name)}::text), 0)"
            for name, each in self.definition.columns.items()
            if each.type in ("text", "json")
        )
        return " + ".join(["0::bigint", *sizes])

    @property
    def key_bytes(self) -> int:
        """The bytes that a row's keys and punctuation take in a JSON list."""
        return sum(len(encode(name)) + 2 for name in self.definition.columns) + 2

    @property
    def encoded_size(self) -> str:
        """The SQL for a close lower bound on the bytes that a row takes in a JSON list."""
        sizes = (
            f"coalesce({_ENCODED_BYTES[each.type].format(cell=column(name))}, length('null'))"
            for name, each in self.definition.columns.items()
        )
        return " + ".join([f"{self.key_bytes}::bigint", *sizes])
