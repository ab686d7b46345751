"""The order of a read, and the cursor that marks a place in it."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from stepwell.core import limits
from stepwell.core.databases.cells import Cell, to_cell, to_json
from stepwell.core.databases.definition import Database
from stepwell.core.errors import Invalid
from stepwell.core.jsonvalue import decode, encode

ROWS = 500
"""The most rows in a page."""
PAGE_BYTES = 32 * limits.MIB
"""A page ends early, with the row that takes its text and JSON past this."""


@dataclass(frozen=True)
class Place:
    """Where a row stands. It stays good when that row, or any other, is changed or deleted."""

    cells: Sequence[Cell]
    row_number: int


@dataclass(frozen=True)
class Order:
    """The order of a read's rows.

    Nulls come last in either direction, and ties in the order of insertion.
    """

    database: Database
    is_descending: dict[str, bool]

    @classmethod
    def parse(cls, database: Database, order_by: str | Sequence[str]) -> Self:
        """Read the order that `orderBy` asks for. Raises Invalid."""
        directions: dict[str, bool] = {}
        for term in [order_by] if isinstance(order_by, str) else order_by:
            name = term if term in database.columns else term.removeprefix("-")
            if (type_ := database.type_of(name)) in ("json", "file"):
                raise Invalid(f'Rows cannot be ordered by the {type_} column "{name}".')
            directions.setdefault(name, name != term)
        return cls(database, directions)

    def cursor_at(self, place: Place) -> str:
        content = [list(self.is_descending.items()), [*map(to_json, place.cells)], place.row_number]
        return base64.urlsafe_b64encode(encode(content)).decode().rstrip("=")

    def place_of(self, cursor: str) -> Place:
        """Return the place that a cursor marks. Raises Invalid."""
        try:
            terms, values, number = decode(base64.urlsafe_b64decode(f"{cursor}=="))
            if list(map(tuple, terms)) == list(self.is_descending.items()):
                types = map(self.database.type_of, self.is_descending)
                cells = [to_cell(*each) for each in zip(types, values, strict=True)]
                return Place(cells, int(to_cell("integer", number)))
        except (ValueError, TypeError):
            pass
        raise Invalid('The cursor is not the "nextCursor" of a read with this "orderBy".')
