"""Sessions, sign-in links and passwords. Only a hash of each is kept."""

import hashlib
import secrets
from datetime import datetime
from uuid import UUID

import asyncpg

from stepwell.db.database import Sql


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()


async def lock_account(sql: Sql, account_id: UUID) -> None:
    """Or a sign-in could slip in behind the change that is to end every session."""
    await sql.execute("SELECT FROM definitions WHERE id = $1 FOR NO KEY UPDATE", account_id)


async def insert(
    sql: Sql, account_id: UUID, seconds: float, *, is_link: bool
) -> tuple[str, datetime]:
    """The new token, and when it expires."""
    token = secrets.token_urlsafe(32)
    expires_at = await sql.fetchval(
        """
        WITH swept AS (
            DELETE FROM sessions WHERE hash IN (
                SELECT hash FROM sessions WHERE expires_at <= now() FOR UPDATE SKIP LOCKED
            )
        )
        INSERT INTO sessions VALUES ($1, $2, $3, now() + make_interval(secs => $4))
        RETURNING expires_at
        """,
        _hash(token),
        account_id,
        is_link,
        seconds,
    )
    return token, expires_at


async def find(sql: Sql, token: str, *, is_link: bool) -> asyncpg.Record | None:
    return await sql.fetchrow(
        """
        SELECT s.account_id, s.expires_at, account.spec::text
        FROM sessions s JOIN definitions account ON account.id = s.account_id
        WHERE s.hash = $1 AND s.is_link = $2 AND s.expires_at > now() AND account.deleted_at IS NULL
        """,
        _hash(token),
        is_link,
    )


async def end(sql: Sql, token: str) -> bool:
    return bool(await sql.fetch("DELETE FROM sessions WHERE hash = $1 RETURNING 1", _hash(token)))


async def end_all(sql: Sql, account_id: UUID, but: str = "") -> None:
    """Its unused links too."""
    query = "DELETE FROM sessions WHERE account_id = $1 AND hash <> $2"
    await sql.execute(query, account_id, _hash(but))


async def password_of(sql: Sql, account_id: UUID | None) -> str | None:
    query = "SELECT hash FROM passwords WHERE account_id = $1"
    hash_: str | None = await sql.fetchval(query, account_id)
    return hash_


async def set_password(sql: Sql, account_id: UUID, hash_: str) -> None:
    await sql.execute(
        "INSERT INTO passwords VALUES ($1, $2) ON CONFLICT (account_id) DO UPDATE SET hash = $2",
        account_id,
        hash_,
    )


async def shut_out(sql: Sql, account_id: UUID, *, for_good: bool) -> None:
    """A deleted account's name may go to someone else, so its password goes too."""
    await end_all(sql, account_id)
    if for_good:
        await sql.execute("DELETE FROM passwords WHERE account_id = $1", account_id)
