"""Limiting guesses at passwords, across all API processes.

A browser that has signed in before holds a mark, and is counted by that alone. So strangers can
use up their own attempts at a name, but never those of its user.
"""

import hashlib
import hmac
import math
import secrets
from dataclasses import dataclass

from stepwell.core.errors import Throttled
from stepwell.core.jsonvalue import encode
from stepwell.core.phrases import count
from stepwell.db.database import Database

WINDOW_SECONDS = 900
PER_VISITOR = 10
PER_ADDRESS = PER_NAME = 100


def _throttled(seconds: float) -> Throttled:
    wait = count(math.ceil(seconds / 60), "minute")
    message = f"Too many wrong passwords. Try again in {wait}, or ask an administrator for a link."
    return Throttled(message, seconds)


@dataclass(frozen=True)
class Visitor:
    address: str
    mark: str = ""


def mark_for(password_hash: str, nonce: str | None = None) -> str:
    """It is signed with the password's hash, so it is good for one user and one password."""
    nonce = nonce or secrets.token_hex(16)
    return f"{nonce}.{hmac.digest(password_hash.encode(), nonce.encode(), 'sha256').hex()}"


def allowances(visitor: Visitor, name: str, password_hash: str | None) -> dict[bytes, int]:
    """The counters that an attempt draws on, each with its limit."""
    nonce = visitor.mark.partition(".")[0]
    limits: dict[tuple[str, ...], int] = {
        ("visitor", visitor.address, name): PER_VISITOR,
        ("address", visitor.address): PER_ADDRESS,
        ("name", name): PER_NAME,
    }
    if password_hash and hmac.compare_digest(
        mark_for(password_hash, nonce).encode(), visitor.mark.encode()
    ):
        limits = {("mark", nonce): PER_VISITOR}
    return {hashlib.sha256(encode(list(key))).digest(): most for key, most in limits.items()}


async def draw(db: Database, limits: dict[bytes, int]) -> None:
    """Before the password is checked, or attempts made at once would all get through."""
    async with db.transaction() as sql:
        counters = await sql.fetch(
            """
            INSERT INTO password_attempts AS a
            SELECT unnest($1::bytea[]), 1, now() + make_interval(secs => $2)
            ON CONFLICT (digest) DO UPDATE SET
                attempts = CASE WHEN a.expires_at > now() THEN a.attempts + 1 ELSE 1 END,
                expires_at = CASE WHEN a.expires_at > now()
                    THEN a.expires_at ELSE excluded.expires_at END
            RETURNING digest, attempts, extract(epoch FROM expires_at - now())::float AS seconds
            """,
            sorted(limits),
            WINDOW_SECONDS,
        )
        if waits := [c["seconds"] for c in counters if c["attempts"] > limits[c["digest"]]]:
            raise _throttled(max(waits))  # It rolls back: a refused attempt counts for nothing.
        await sql.execute(
            """
            DELETE FROM password_attempts WHERE digest IN (
                SELECT digest FROM password_attempts WHERE expires_at <= now()
                FOR UPDATE SKIP LOCKED
            )
            """
        )


async def refund(db: Database, limits: dict[bytes, int]) -> None:
    async with db.connection() as sql:
        await sql.executemany(
            "UPDATE password_attempts SET attempts = greatest(attempts - 1, 0) WHERE digest = $1",
            [(digest,) for digest in sorted(limits)],
        )
