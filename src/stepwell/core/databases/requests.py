"""What the API and code ask of a database."""

from enum import Enum, auto

from pydantic import Field

from stepwell.core.databases.matching import Rule
from stepwell.core.databases.ordering import ROWS
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model


class Extent(Enum):
    """Which of its rows a read or a write gives back."""

    NONE = auto()
    PAGE = auto()
    """As many as fit in a page."""
    WHOLE = auto()
    """All that were asked for. If they do not fit in a step's output, it fails."""


class Read(Model):
    match: list[Rule] = []
    order_by: str | list[str] = []
    """Columns, each with "-" before it for descending order."""
    limit: int | None = Field(None, ge=1, le=ROWS)
    cursor: str | None = None

    @property
    def extent(self) -> Extent:
        """Giving a cursor asks for a page, even a null one, which stands for the first page."""
        return Extent.PAGE if "cursor" in self.model_fields_set else Extent.WHOLE


class Insert(Model):
    rows: list[dict[str, Json]]


class Upsert(Insert):
    key: str | list[str] | None = None
    """The columns of a unique key. Left out, it is the first key that the rows hold."""


class Delete(Model):
    match: list[Rule] = Field(min_length=1)


class Update(Delete):
    values: dict[str, Json] = Field(min_length=1)


Write = Insert | Upsert | Update | Delete
