"""API keys. Only a hash of each is kept."""

from datetime import datetime, timedelta
from uuid import UUID, uuid4

import asyncpg

from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, fetch_page


class ApiKeyView(View):
    id: UUID
    prefix: str
    """The key's first characters, to tell it from others."""
    description: Json
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    rate_limit: int | None
    """Requests a minute."""


async def insert(
    sql: Sql,
    account_id: UUID,
    hash_: bytes,
    prefix: str,
    description: str | None,
    expires_at: datetime | None,
    rate_limit: int | None,
) -> asyncpg.Record:
    [row] = await sql.fetch(
        """
        INSERT INTO api_keys (id, account_id, hash, prefix, description, expires_at, rate_limit)
        VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *
        """,
        uuid4(),
        account_id,
        hash_,
        prefix,
        description,
        expires_at,
        rate_limit,
    )
    return row


async def find_with_account(sql: Sql, hash_: bytes) -> asyncpg.Record | None:
    return await sql.fetchrow(
        """
        SELECT k.id, k.account_id, k.rate_limit, k.revoked_at, k.expires_at <= now() AS is_expired,
            account.spec::text
        FROM api_keys k JOIN definitions account ON account.id = k.account_id
        WHERE k.hash = $1 AND account.deleted_at IS NULL
        """,
        hash_,
    )


async def admit(sql: Sql, id_: UUID, per_minute: int) -> bool:
    """Counted here, so that the limit is the same with any number of API processes."""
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


async def set_limit(sql: Sql, account_id: UUID, id_: UUID, limit: int | None) -> ApiKeyView | None:
    query = "UPDATE api_keys SET rate_limit = $3 WHERE id = $1 AND account_id = $2 RETURNING *"
    row = await sql.fetchrow(query, id_, account_id, limit)
    await sql.execute("DELETE FROM key_usage WHERE key_id = $1", id_)
    return ApiKeyView.of(row) if row else None


async def page(sql: Sql, account_id: UUID, window: Window) -> Page[ApiKeyView]:
    where = {"account_id = $": account_id}
    return await fetch_page(sql, "SELECT * FROM api_keys", where, window, ApiKeyView.of)


async def revoke(sql: Sql, account_id: UUID, id_: UUID) -> ApiKeyView | None:
    row = await sql.fetchrow(
        """
        UPDATE api_keys SET revoked_at = coalesce(revoked_at, now())
        WHERE id = $1 AND account_id = $2 RETURNING *
        """,
        id_,
        account_id,
    )
    return ApiKeyView.of(row) if row else None


async def revoke_all(sql: Sql, account_id: UUID) -> None:
    await sql.execute(
        "UPDATE api_keys SET revoked_at = now() WHERE account_id = $1 AND revoked_at IS NULL",
        account_id,
    )
