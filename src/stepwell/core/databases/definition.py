"""The definition of a database: its typed columns and its unique keys."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from stepwell.core.access import Kind
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.databases.cells import Cell, ColumnType, to_cell
from stepwell.core.errors import Invalid, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.phrases import suggest

COLUMNS = 200
KEY_COLUMNS = 16
NAME_BYTES = 63

Key = tuple[str, ...]


def _check_column_name(name: str) -> str:
    is_plain = name and name.isprintable() and name == name.strip() and "{{" not in name
    if not is_plain or len(name.encode()) > NAME_BYTES:
        raise ValueError(
            f"a column's name is 1 to {NAME_BYTES} bytes of printable text, "
            'with no "{{" and no space at either end.'
        )
    return name


ColumnName = Annotated[str, AfterValidator(_check_column_name)]


class Column(Model):
    type: ColumnType
    unique: bool = False
    renamed_from: ColumnName | None = None
    """The column's earlier name, so that it keeps its values."""
    description: str | None = None


class Database(BaseDefinition):
    """A table of typed rows."""

    resource_kind = Kind.DATABASE

    kind: Literal["Database"]
    columns: dict[ColumnName, Column] = Field(min_length=1)
    unique: list[Annotated[list[str], Field(min_length=1)]] = []
    """Unique keys of several columns, as in [[region, number]]."""

    @cached_property
    def keys(self) -> list[Key]:
        single = [(name,) for name, column in self.columns.items() if column.unique]
        return list(dict.fromkeys([*single, *map(tuple, self.unique)]))

    @cached_property
    def file_columns(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.type == "file"]

    def problems(self) -> Iterator[Problem]:
        if len(self.columns) > COLUMNS:
            yield Problem(("columns",), f"a database has at most {COLUMNS} columns.")
        sources = Counter(column.renamed_from for column in self.columns.values())
        for name, column in self.columns.items():
            if column.unique and column.type in ("json", "file"):
                yield Problem(("columns", name, "unique"), f"a {column.type} column is no key.")
            if column.renamed_from and sources[column.renamed_from] > 1:
                message = f'only one column can be renamed from "{column.renamed_from}".'
                yield Problem(("columns", name, "renamedFrom"), message)
        for index, key in enumerate(self.unique):
            if len(set(key)) != len(key) or len(key) > KEY_COLUMNS:
                yield Problem(("unique", index), f"a key is up to {KEY_COLUMNS} different columns.")
            for name in key:
                if name not in self.columns:
                    yield Problem(("unique", index), self._lacks(name))
                elif (type_ := self.columns[name].type) in ("json", "file"):
                    yield Problem(("unique", index), f'"{name}" is a {type_} column, so is no key.')

    def sources_in(self, earlier: "Database") -> dict[str, str]:
        """Map each column that goes on from an earlier definition to its name there."""
        renamed = {
            name: column.renamed_from
            for name, column in self.columns.items()
            if column.renamed_from
            and column.renamed_from in earlier.columns
            # A rename happens once, even if it stays written and its old name is used again.
            and (
                name not in earlier.columns
                or earlier.columns[name].renamed_from != column.renamed_from
            )
        }
        staying = (self.columns.keys() & earlier.columns.keys()) - set(renamed.values())
        return {name: name for name in self.columns if name in staying} | renamed

    def _lacks(self, name: str) -> str:
        return f'Database "{self.name}" has no column "{name[:80]}".{suggest(name, self.columns)}'

    def type_of(self, name: str) -> ColumnType:
        """Return a column's type. This and the methods below raise Invalid."""
        if name not in self.columns:
            raise Invalid(self._lacks(name))
        return self.columns[name].type

    def cell(self, name: str, value: Json) -> Cell:
        try:
            return to_cell(self.type_of(name), value)
        except ValueError as error:
            raise Invalid(f'Column "{name}" {error}.') from None

    def key_named(self, names: Collection[str]) -> Key:
        for key in self.keys:
            if set(key) == set(names):
                return key
        raise self._needs_key(f"({', '.join(names)[:200]}) is not one")

    def key_among(self, names: Collection[str]) -> Key:
        """Return the first unique key whose columns are all among these names."""
        for key in self.keys:
            if set(key) <= set(names):
                return key
        raise self._needs_key("the values hold none")

    def _needs_key(self, because: str) -> Invalid:
        keys = " and ".join(f"({', '.join(key)})" for key in self.keys)
        return Invalid(
            f'An upsert matches on a unique key, and {because}. Database "{self.name}" has '
            + (f"{keys}." if keys else 'no key: give a column "unique: true".')
        )
