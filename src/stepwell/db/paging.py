"""Reading lists a page at a time, by position rather than by offset."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, Field

from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.filtering import conditions, fetch_planned
from stepwell.db.rows import Row

T = TypeVar("T")
V = TypeVar("V")
R = TypeVar("R", bound=Row)


class Page(View, Generic[T]):
    # pydantic would look for docstrings wherever `Page[X]` first stands, and can trip there.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next_cursor: str | None = Field(None, description="Pass it as `cursor` for the next page.")

    def map(self, view: Callable[[T], V]) -> "Page[V]":
        """Return the same page with each item converted, usually from a row to its view."""
        return Page(items=list(map(view, self.items)), next_cursor=self.next_cursor)


@dataclass(frozen=True)
class Window:
    """The page that a request asks for: the position to go on from, and the most rows."""

    cursor: int | None = None
    limit: int = 50


@dataclass(frozen=True)
class Portion:
    """A part of a short list that is worked out whole. With no limit, it is all the rest."""

    cursor: int = 0
    limit: int | None = None

    def of(self, whole: Page[T]) -> Page[T]:
        end = self.cursor + (self.limit or len(whole.items))
        cursor = str(end) if end < len(whole.items) else None
        return Page(items=whole.items[self.cursor : end], next_cursor=cursor)


async def page_of(
    sql: Sql,
    row_type: type[R],
    where: Mapping[str, Any],
    window: Window,
    *,
    position: str = "seq",
    field: str | None = None,
    newest_first: bool = True,
) -> Page[R]:
    """Read one page of a row type's `QUERY`, which has no WHERE clause of its own.

    `where` is as `conditions` takes it, and `position` is the column that orders the rows.
    `field` is that column's name in the row, where the query renames it.
    """
    where = {**where, f"{position} {'<' if newest_first else '>'} $": window.cursor}
    text, arguments = conditions(where)
    order = f"{position} {'DESC' if newest_first else 'ASC'}"
    query = f"{row_type.QUERY} WHERE {text} ORDER BY {order} LIMIT {window.limit + 1}"
    records = await fetch_planned(sql, query, *arguments)
    shown = records[: window.limit]
    field = field or position.rpartition(".")[2]
    cursor = str(shown[-1][field]) if len(records) > len(shown) else None
    return Page(items=list(map(row_type.of, shown)), next_cursor=cursor)
