"""Stores secrets, and moves the encrypted values of every table to the current key."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

_SEALED_TABLES = {
    "secrets": "name",
    "payloads": "id",
    "hidden_inputs": "job_id",
    "idempotency_markers": "digest",
    "deliveries": "id",
    "hooks": "definition_id",
    "kept_arrivals": "id",
    "oauth_grants": "connection_id",
    "oauth_authorizations": "id",
}
"""The tables that have the columns `sealed` and `key_id`, each with its primary key."""


@dataclass(frozen=True)
class SecretRow(Row):
    """A secret. One that was deleted keeps its row and its owner, but has no value."""

    QUERY = """
        SELECT s.name, s.seq, s.owner_id, owner.name AS owner, s.sealed, s.key_id,
            s.created_at, s.updated_at
        FROM secrets s LEFT JOIN definitions owner ON owner.id = s.owner_id
    """

    name: str
    seq: int
    owner_id: UUID | None
    owner: str | None
    sealed: bytes | None
    key_id: str | None
    created_at: datetime
    updated_at: datetime


def resource(name: str, row: SecretRow | None) -> Resource:
    return Resource(Kind.SECRET, name, row.owner_id if row else None)


async def lock(sql: Sql, name: str) -> None:
    """Lock a secret's name. Unlike a row lock, this also holds for one that does not exist yet."""
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended('secret/' || $1, 0))", name)


async def find(sql: Sql, name: str) -> SecretRow | None:
    return await SecretRow.first(sql, f"{SecretRow.QUERY} WHERE s.name = $1", name)


async def find_usable(sql: Sql, account: Principal, name: str) -> SecretRow | None:
    """Find a secret that is set, and whose value the account may use."""
    row = await find(sql, name)
    return row if row and row.sealed and account.may(Action.READ, resource(name, row)) else None


async def usable_value(sql: Sql, keyring: Keyring, account: Principal, name: str) -> str | None:
    row = await find_usable(sql, account, name)
    return (
        keyring.unseal(row.sealed, row.key_id).decode()
        if row and row.sealed and row.key_id
        else None
    )


async def resources(sql: Sql) -> list[Resource]:
    rows = await sql.fetch("SELECT name, owner_id FROM secrets WHERE sealed IS NOT NULL")
    return [Resource(Kind.SECRET, name, owner_id) for name, owner_id in rows]


async def page(sql: Sql, only: Collection[str] | None, window: Window) -> Page[SecretRow]:
    where = {"s.name = ANY($)": only, "(s.sealed IS NOT NULL) = $": True}
    return await page_of(sql, SecretRow, where, window, position="s.seq", newest_first=False)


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


async def reencrypt_all(sql: Sql, keyring: Keyring) -> int:
    """Move the values under retired keys to the current one, a row at a time. Return how many."""
    moved = 0
    for table, key in _SEALED_TABLES.items():
        select = f"SELECT {key}, sealed, key_id FROM {table} WHERE key_id = ANY($1) LIMIT 1"
        update = f"UPDATE {table} SET sealed = $1, key_id = $2 WHERE {key} = $3 AND sealed = $4"
        while row := await sql.fetchrow(select, keyring.retired_ids):
            id_, sealed, key_id = row
            resealed = keyring.seal(keyring.unseal(sealed, key_id))
            await sql.execute(update, resealed, keyring.current_id, id_, sealed)
            moved += 1
    return moved


async def count_under_other_keys(sql: Sql, keyring: Keyring) -> int:
    counts = (f"(SELECT count(*) FROM {table} WHERE key_id <> $1)" for table in _SEALED_TABLES)
    return int(await sql.fetchval(f"SELECT {' + '.join(counts)}", keyring.current_id))
