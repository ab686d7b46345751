"""Stores what was read from toolsets' URLs. It counts only while the toolset has that URL."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.rows import Row


@dataclass(frozen=True)
class ListingState(Row):
    """The time at which a toolset's URL was last read, and the error if the latest try failed."""

    QUERY = "SELECT read_at, error FROM toolset_listings WHERE toolset_id = $1 AND url = $2"

    read_at: datetime | None
    error: str | None


async def state(sql: Sql, toolset_id: UUID, url: str) -> ListingState | None:
    return await ListingState.first(sql, ListingState.QUERY, toolset_id, url)


async def listing(sql: Sql, toolset_id: UUID, url: str) -> str | None:
    """Return the listing as JSON text, since it is too large to parse in passing."""
    text: str | None = await sql.fetchval(
        "SELECT listing::text FROM toolset_listings WHERE toolset_id = $1 AND url = $2",
        toolset_id,
        url,
    )
    return text


async def put(sql: Sql, toolset_id: UUID, url: str, text: str) -> None:
    await sql.execute(
        """
        INSERT INTO toolset_listings VALUES ($1, $2, $3::text::json, now())
        ON CONFLICT (toolset_id) DO UPDATE
        SET url = $2, listing = excluded.listing, read_at = now(), error = NULL
        """,
        toolset_id,
        url,
        text,
    )


async def put_error(sql: Sql, toolset_id: UUID, url: str, error: str) -> None:
    """Record a failed read. The tools that were read from the same URL before stay in use."""
    await sql.execute(
        """
        INSERT INTO toolset_listings AS old (toolset_id, url, error) VALUES ($1, $2, $3)
        ON CONFLICT (toolset_id) DO UPDATE SET url = $2, error = $3,
            listing = CASE WHEN old.url = $2 THEN old.listing END,
            read_at = CASE WHEN old.url = $2 THEN old.read_at END
        """,
        toolset_id,
        url,
        error,
    )
