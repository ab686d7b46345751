"""What the API and code ask of a database."""

from enum import Enum, auto
from typing import Annotated

from pydantic import Field

from stepwell.core.databases.matching import Rule
from stepwell.core.databases.ordering import ROWS
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, may_be_raw


class Extent(Enum):
    """Which of its rows a read or a write gives back."""

    NONE = auto()
    PAGE = auto()
    """As many rows as fit in a page."""
    WHOLE = auto()
    """All the rows that were asked for.

    If they do not fit in a step's output, the request fails.
    """


class Read(Model):
    match: list[Rule] = []
    order_by: str | list[str] = []
    """The columns to sort by, each with "-" before it for descending order."""
    limit: int | None = Field(None, ge=1, le=ROWS)
    cursor: str | None = None

    @property
    def extent(self) -> Extent:
        """How many rows are asked for. Any cursor asks for a page, and a null one for the first."""
        return Extent.PAGE if "cursor" in self.model_fields_set else Extent.WHOLE


class Insert(Model):
    rows: Annotated[list[dict[str, Json]], may_be_raw]


class Upsert(Insert):
    key: str | list[str] | None = None
    """The columns of a unique key. Left out, it is the first key that the rows hold."""


class Delete(Model):
    match: list[Rule] = Field(min_length=1)


class Update(Delete):
    values: dict[str, Json] = Field(min_length=1)


Write = Insert | Upsert | Update | Delete
