"""Typed rows, which are all that a store hands to the code above it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, ClassVar, Self, Union, get_args, get_origin, get_type_hints

import asyncpg
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from stepwell.db.database import Sql


@dataclass(frozen=True)
class Row:
    """A subclass is a frozen dataclass with one field for each column of its `QUERY`.

    Any other statement that makes one must give exactly the same columns, or building it raises.
    A field that is declared as an enum is converted from its text, and one whose class has
    `from_json` from its JSON.
    """

    QUERY: ClassVar[str]
    """A statement that gives such rows. A test holds the fields against its columns and types."""

    @classmethod
    def of(cls, record: asyncpg.Record | dict[str, Any]) -> Self:
        columns = dict(record)
        for name, convert in cls._conversions():
            if columns[name] is not None:
                columns[name] = convert(columns[name])
        return cls(**columns)

    @classmethod
    def within(cls, record: asyncpg.Record) -> Self:
        """Build the row from its own columns of a join that gives those of several row types."""
        return cls.of({field.name: record[field.name] for field in fields(cls)})

    @classmethod
    async def all(cls, sql: Sql, query: str, *arguments: object) -> list[Self]:
        return list(map(cls.of, await sql.fetch(query, *arguments)))

    @classmethod
    async def first(cls, sql: Sql, query: str, *arguments: object) -> Self | None:
        record = await sql.fetchrow(query, *arguments)
        return None if record is None else cls.of(record)

    @classmethod
    async def one(cls, sql: Sql, query: str, *arguments: object) -> Self:
        """Return the row of a statement that always gives exactly one."""
        [record] = await sql.fetch(query, *arguments)
        return cls.of(record)

    def as_dict(self) -> dict[str, Any]:
        """Return the columns by name, for a view whose fields are named like them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: object, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        """Tell pydantic not to look inside a row, so that a `Page` holds rows as they are."""
        return core_schema.is_instance_schema(cls)

    @classmethod
    @cache
    def _conversions(cls) -> list[tuple[str, Callable[[Any], object]]]:
        return [
            (name, getattr(member, "from_json", member))
            for name, hint in get_type_hints(cls).items()
            for member in (get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint])
            if isinstance(member, type)
            and (issubclass(member, Enum) or hasattr(member, "from_json"))
        ]
