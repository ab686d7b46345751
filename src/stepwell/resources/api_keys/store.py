"""Stores API keys, of which only a hash is kept."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

_COLUMNS = "id, seq, prefix, description, created_at, expires_at, revoked_at, rate_limit"


@dataclass(frozen=True)
class ApiKeyRow(Row):
    """The columns of an API key that may be shown."""

    QUERY = f"SELECT {_COLUMNS} FROM api_keys"

    id: UUID
    seq: int
    prefix: str
    description: str | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    rate_limit: int | None


@dataclass(frozen=True)
class CredentialRow(Row):
    """A key and its account, as authentication needs them."""

    QUERY = """
        SELECT k.id, k.account_id, k.rate_limit, k.revoked_at,
            (k.expires_at <= now()) IS TRUE AS is_expired, account.spec::text
        FROM api_keys k JOIN definitions account ON account.id = k.account_id
    """

    id: UUID
    account_id: UUID
    rate_limit: int | None
    revoked_at: datetime | None
    is_expired: bool
    spec: str


async def insert(
    sql: Sql,
    account_id: UUID,
    hash_: bytes,
    prefix: str,
    description: str | None,
    expires_at: datetime | None,
    rate_limit: int | None,
) -> ApiKeyRow:
    return await ApiKeyRow.one(
        sql,
        f"""
        INSERT INTO api_keys (id, account_id, hash, prefix, description, expires_at, rate_limit)
        VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING {_COLUMNS}
        """,
        uuid4(),
        account_id,
        hash_,
        prefix,
        description,
        expires_at,
        rate_limit,
    )


async def find_with_account(sql: Sql, hash_: bytes) -> CredentialRow | None:
    query = f"{CredentialRow.QUERY} WHERE k.hash = $1 AND account.deleted_at IS NULL"
    return await CredentialRow.first(sql, query, hash_)


async def admit(sql: Sql, id_: UUID, per_minute: int) -> bool:
    """Count a request if the limit allows it. All API processes share this count."""
    admitted = await sql.fetch(
        """
        INSERT INTO key_usage AS u VALUES ($1, now() + $2)
        ON CONFLICT (key_id) DO UPDATE SET paid_until = greatest(u.paid_until, now()) + $2
        WHERE u.paid_until + $2 <= clock_timestamp() + interval '1 minute' RETURNING 1
        """,
        id_,
        timedelta(minutes=1) / per_minute,
    )
    return bool(admitted)


async def set_limit(sql: Sql, account_id: UUID, id_: UUID, limit: int | None) -> ApiKeyRow | None:
    query = f"""
        UPDATE api_keys SET rate_limit = $3 WHERE id = $1 AND account_id = $2 RETURNING {_COLUMNS}
    """
    key = await ApiKeyRow.first(sql, query, id_, account_id, limit)
    await sql.execute("DELETE FROM key_usage WHERE key_id = $1", id_)
    return key


async def page(sql: Sql, account_id: UUID, window: Window) -> Page[ApiKeyRow]:
    return await page_of(sql, ApiKeyRow, {"account_id = $": account_id}, window)


async def revoke(sql: Sql, account_id: UUID, id_: UUID) -> ApiKeyRow | None:
    return await ApiKeyRow.first(
        sql,
        f"""
        UPDATE api_keys SET revoked_at = coalesce(revoked_at, now())
        WHERE id = $1 AND account_id = $2 RETURNING {_COLUMNS}
        """,
        id_,
        account_id,
    )


async def revoke_all(sql: Sql, account_id: UUID) -> None:
    await sql.execute(
        "UPDATE api_keys SET revoked_at = now() WHERE account_id = $1 AND revoked_at IS NULL",
        account_id,
    )
