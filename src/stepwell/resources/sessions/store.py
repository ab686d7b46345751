"""Stores sessions, sign-in links and passwords, of which only hashes are kept."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.rows import Row


@dataclass(frozen=True)
class SessionRow(Row):
    """A session or a sign-in link, with the definition of its account."""

    QUERY = """
        SELECT s.account_id, s.expires_at, account.spec::text
        FROM sessions s JOIN definitions account ON account.id = s.account_id
    """

    account_id: UUID
    expires_at: datetime
    spec: str


@dataclass(frozen=True)
class AttemptCounter(Row):
    """A count of attempts at passwords. Its query adds one to each of the given counters."""

    QUERY = """
        INSERT INTO password_attempts AS a
        SELECT unnest($1::bytea[]), 1, now() + make_interval(secs => $2)
        ON CONFLICT (digest) DO UPDATE SET
            attempts = CASE WHEN a.expires_at > now() THEN a.attempts + 1 ELSE 1 END,
            expires_at = CASE WHEN a.expires_at > now()
                THEN a.expires_at ELSE excluded.expires_at END
        RETURNING digest, attempts, extract(epoch FROM expires_at - now())::float AS expires_in
    """

    digest: bytes
    attempts: int
    expires_in: float


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="surrogatepass")).digest()


async def lock_account(sql: Sql, account_id: UUID) -> None:
    """Lock an account, so that no sign-in slips in behind a change that ends its sessions."""
    await sql.execute("SELECT FROM definitions WHERE id = $1 FOR NO KEY UPDATE", account_id)


async def insert(
    sql: Sql, account_id: UUID, seconds: float, *, is_link: bool
) -> tuple[str, datetime]:
    """Store a new session or link, and return its token and when it expires."""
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


async def find(sql: Sql, token: str, *, is_link: bool) -> SessionRow | None:
    return await SessionRow.first(
        sql,
        f"""
        {SessionRow.QUERY}
        WHERE s.hash = $1 AND s.is_link = $2 AND s.expires_at > now() AND account.deleted_at IS NULL
        """,
        _hash(token),
        is_link,
    )


async def end(sql: Sql, token: str) -> bool:
    return bool(await sql.fetch("DELETE FROM sessions WHERE hash = $1 RETURNING 1", _hash(token)))


async def end_all(sql: Sql, account_id: UUID, but: str = "") -> None:
    """End an account's sessions and unused links, except the session with the token `but`."""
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
    """End an account's sessions. A deleted one loses its password, as its name may be reused."""
    await end_all(sql, account_id)
    if for_good:
        await sql.execute("DELETE FROM passwords WHERE account_id = $1", account_id)


async def count_attempt(sql: Sql, digests: Iterable[bytes], seconds: float) -> list[AttemptCounter]:
    """Add one to each counter. One that has expired starts again, and lasts for `seconds`."""
    return await AttemptCounter.all(sql, AttemptCounter.QUERY, sorted(digests), seconds)


async def uncount_attempt(sql: Sql, digests: Iterable[bytes]) -> None:
    await sql.executemany(
        "UPDATE password_attempts SET attempts = greatest(attempts - 1, 0) WHERE digest = $1",
        [(digest,) for digest in sorted(digests)],
    )


async def forget_expired_attempts(sql: Sql) -> None:
    await sql.execute(
        """
        DELETE FROM password_attempts WHERE digest IN (
            SELECT digest FROM password_attempts WHERE expires_at <= now() FOR UPDATE SKIP LOCKED
        )
        """
    )
