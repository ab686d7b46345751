"""The numbered versions of components, and the locks of their dependencies. Neither changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

import asyncpg

from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, fetch_page

T = TypeVar("T")


@dataclass(frozen=True)
class Version:
    component_id: UUID
    number: int
    source: str


async def version(sql: Sql, component_id: UUID, number: int | None) -> Version | None:
    """With no number, the active one."""
    row = await sql.fetchrow(
        """
        SELECT number, source FROM component_versions
        WHERE component_id = $1 AND (number = $2 OR ($2 IS NULL AND is_active))
        """,
        component_id,
        number,
    )
    return Version(component_id, row["number"], row["source"].decode()) if row else None


async def add_unless_latest(sql: Sql, component_id: UUID, source: str) -> tuple[int, bool]:
    """The number of the latest version, which has this source, and whether it is new."""
    latest = await sql.fetchrow(
        "SELECT * FROM component_versions WHERE component_id = $1 ORDER BY number DESC LIMIT 1",
        component_id,
    )
    if latest and latest["source"] == source.encode():
        return latest["number"], False
    number = latest["number"] + 1 if latest else 1
    await sql.execute(
        "INSERT INTO component_versions (component_id, number, source) VALUES ($1, $2, $3)",
        component_id,
        number,
        source.encode(),
    )
    return number, True


async def activate(sql: Sql, component_id: UUID, number: int) -> None:
    """In a transaction. It takes two statements, since at most one row may be active at a time."""
    update = "UPDATE component_versions SET is_active = NOT is_active WHERE component_id = $1"
    await sql.execute(f"{update} AND is_active", component_id)
    await sql.execute(f"{update} AND number = $2", component_id, number)


async def page(
    sql: Sql, component_id: UUID, window: Window, view: Callable[[asyncpg.Record], T]
) -> Page[T]:
    select = "SELECT * FROM component_versions"
    where = {"component_id = $": component_id}
    return await fetch_page(sql, select, where, window, view, position="number")


async def find_lock(sql: Sql, requirements: tuple[str, ...]) -> str | None:
    lock: str | None = await sql.fetchval(
        "SELECT lock FROM dependency_locks WHERE digest = sha256($1)",
        "\n".join(requirements).encode(),
    )
    return lock


async def keep_lock(sql: Sql, requirements: tuple[str, ...], lock: str) -> str:
    """The lock that counts, which is the first that any worker kept."""
    kept: str = await sql.fetchval(
        """
        INSERT INTO dependency_locks AS l (digest, lock) VALUES (sha256($1), $2)
        ON CONFLICT (digest) DO UPDATE SET lock = l.lock RETURNING lock
        """,
        "\n".join(requirements).encode(),
        lock,
    )
    return kept
