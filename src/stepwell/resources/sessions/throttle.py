"""Limits guesses at passwords, across all API processes.

A browser that has signed in before holds a mark, and is counted by that alone. So strangers can use
up their own attempts at a name, but never those of its user.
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
from stepwell.resources.sessions import store

WINDOW_SECONDS = 900
PER_VISITOR = 10
PER_ADDRESS = PER_NAME = 100


def _throttled(seconds: float) -> Throttled:
    wait = count(math.ceil(seconds / 60), "minute")
    message = f"Too many wrong passwords. Try again in {wait}, or ask an administrator for a link."
    return Throttled(message, seconds)


@dataclass(frozen=True)
class Visitor:
    """Someone who tries a password, known by address and by any mark from an earlier sign-in."""

    address: str
    mark: str = ""


def mark_for(password_hash: str, nonce: str | None = None) -> str:
    """Return the mark for a browser that has signed in.

    It is signed with the password's hash, so it is good for one user and one password.
    """
    nonce = nonce or secrets.token_hex(16)
    return f"{nonce}.{hmac.digest(password_hash.encode(), nonce.encode(), 'sha256').hex()}"


def allowances(visitor: Visitor, name: str, password_hash: str | None) -> dict[bytes, int]:
    """Return the counters that an attempt draws on, each with its limit."""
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


async def count_attempt(db: Database, limits: dict[bytes, int]) -> None:
    """Count an attempt before its password is checked, so that parallel ones cannot all pass."""
    async with db.transaction() as sql:
        counters = await store.count_attempt(sql, limits, WINDOW_SECONDS)
        if waits := [each.expires_in for each in counters if each.attempts > limits[each.digest]]:
            raise _throttled(max(waits))  # It rolls back: a refused attempt counts for nothing.
        await store.forget_expired_attempts(sql)


async def refund(db: Database, limits: dict[bytes, int]) -> None:
    async with db.connection() as sql:
        await store.uncount_attempt(sql, limits)
