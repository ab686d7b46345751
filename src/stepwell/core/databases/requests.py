"""What the API and code ask of a database."""

from pydantic import Field

from stepwell.core.databases.matching import Rule
from stepwell.core.databases.ordering import ROWS
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model


class Read(Model):
    match: list[Rule] = []
    order_by: str | list[str] = []
    """Columns, each with "-" before it for descending order."""
    limit: int = Field(ROWS, ge=1, le=ROWS)
    cursor: str | None = None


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
