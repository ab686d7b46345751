"""Secrets, encrypted."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

import asyncpg

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, fetch_page

_SELECT = """
    SELECT s.*, owner.name AS owner
    FROM secrets s LEFT JOIN definitions owner ON owner.id = s.owner_id
"""


class SecretView(View):
    """Everything but the value, which no request returns."""

    name: str
    owner: str | None
    created_at: datetime
    updated_at: datetime


def resource(name: str, row: asyncpg.Record | None) -> Resource:
    return Resource(Kind.SECRET, name, row["owner_id"] if row else None)


async def lock(sql: Sql, name: str) -> None:
    """Unlike a row lock, this also holds for a secret that does not exist yet."""
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended('secret/' || $1, 0))", name)


async def find(sql: Sql, name: str) -> asyncpg.Record | None:
    return await sql.fetchrow(f"{_SELECT} WHERE s.name = $1", name)


async def find_usable(sql: Sql, account: Principal, name: str) -> asyncpg.Record | None:
    """None unless it is set, and the account may use its value."""
    row = await find(sql, name)
    return row if row and row["sealed"] and account.may(Action.READ, resource(name, row)) else None


async def resources(sql: Sql) -> list[Resource]:
    return [
        resource(row["name"], row)
        for row in await sql.fetch("SELECT name, owner_id FROM secrets WHERE sealed IS NOT NULL")
    ]


async def page(sql: Sql, only: Collection[str] | None, window: Window) -> Page[SecretView]:
    where = {"s.name = ANY($)": only, "(s.sealed IS NOT NULL) = $": True}
    return await fetch_page(
        sql, _SELECT, where, window, SecretView.of, position="s.seq", newest_first=False
    )


async def put(sql: Sql, name: str, owner_id: UUID | None, sealed: bytes, key_id: str) -> None:
    await sql.execute(
        """
        INSERT INTO secrets (name, owner_id, sealed, key_id) VALUES ($1, $2, $3, $4)
        ON CONFLICT (name) DO UPDATE SET sealed = $3, key_id = $4, updated_at = now()
        """,
        name,
        owner_id,
        sealed,
        key_id,
    )


async def delete(sql: Sql, name: str) -> None:
    await sql.execute("UPDATE secrets SET sealed = NULL, key_id = NULL WHERE name = $1", name)
