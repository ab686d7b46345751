"""Stores the numbered versions of components and their dependency locks, which never change."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row


@dataclass(frozen=True)
class Version:
    component_id: UUID
    number: int
    source: str


@dataclass(frozen=True)
class ComponentVersionRow(Row):
    """One version of a component, with its source in UTF-8."""

    QUERY = "SELECT number, is_active, created_at, source FROM component_versions"

    number: int
    is_active: bool
    created_at: datetime
    source: bytes


async def version(sql: Sql, component_id: UUID, number: int | None) -> Version | None:
    """Return the version with this number, or the active one if no number is given."""
    query = f"""
        {ComponentVersionRow.QUERY}
        WHERE component_id = $1 AND (number = $2 OR ($2 IS NULL AND is_active))
    """
    row = await ComponentVersionRow.first(sql, query, component_id, number)
    return Version(component_id, row.number, row.source.decode()) if row else None


async def add_unless_latest(sql: Sql, component_id: UUID, source: str) -> tuple[int, bool]:
    """Add a version unless the latest has this source. Return its number and whether it is new."""
    query = f"{ComponentVersionRow.QUERY} WHERE component_id = $1 ORDER BY number DESC LIMIT 1"
    latest = await ComponentVersionRow.first(sql, query, component_id)
    if latest and latest.source == source.encode():
        return latest.number, False
    number = latest.number + 1 if latest else 1
    await sql.execute(
        "INSERT INTO component_versions (component_id, number, source) VALUES ($1, $2, $3)",
        component_id,
        number,
        source.encode(),
    )
    return number, True


async def activate(sql: Sql, component_id: UUID, number: int) -> None:
    """Switch the active version, in a transaction, since only one may be active at a time."""
    update = "UPDATE component_versions SET is_active = NOT is_active WHERE component_id = $1"
    await sql.execute(f"{update} AND is_active", component_id)
    await sql.execute(f"{update} AND number = $2", component_id, number)


async def page(sql: Sql, component_id: UUID, window: Window) -> Page[ComponentVersionRow]:
    where = {"component_id = $": component_id}
    return await page_of(sql, ComponentVersionRow, where, window, position="number")


async def find_lock(sql: Sql, requirements: tuple[str, ...]) -> str | None:
    lock: str | None = await sql.fetchval(
        "SELECT lock FROM dependency_locks WHERE digest = sha256($1)",
        "\n".join(requirements).encode(),
    )
    return lock


async def keep_lock(sql: Sql, requirements: tuple[str, ...], lock: str) -> str:
    """Store a lock, and return the one that counts: the first that any worker stored."""
    kept: str = await sql.fetchval(
        """
        INSERT INTO dependency_locks AS l (digest, lock) VALUES (sha256($1), $2)
        ON CONFLICT (digest) DO UPDATE SET lock = l.lock RETURNING lock
        """,
        "\n".join(requirements).encode(),
        lock,
    )
    return kept
