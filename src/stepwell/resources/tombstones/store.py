"""Stores what a purge leaves behind, so that a start which is repeated does not happen again.

A tombstone is written in the transaction that removes its record. Whoever finds the record gone
therefore finds the tombstone with their next statement.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from stepwell.core.errors import Conflict, Purged
from stepwell.core.jsonvalue import encode
from stepwell.db.database import Sql
from stepwell.db.rows import Row

LIFETIME = timedelta(days=90)
_FORGOTTEN_AT_ONCE = 10_000


@dataclass(frozen=True)
class Tombstone(Row):
    """The execution that a key started, and how it had ended when it was purged."""

    QUERY = "SELECT key, request_hash, started_id, status FROM tombstones"

    key: bytes
    request_hash: bytes | None
    started_id: UUID
    status: str


def key_of_time(definition_id: UUID, nominal_time: datetime) -> bytes:
    """Return the key that stands for one time of one schedule."""
    identity = [str(definition_id), nominal_time.astimezone(UTC).isoformat()]
    return hashlib.sha256(encode(identity)).digest()


async def add(sql: Sql, tombstones: Iterable[Tombstone]) -> None:
    await sql.executemany(
        """
        INSERT INTO tombstones (key, request_hash, started_id, status) VALUES ($1, $2, $3, $4)
        ON CONFLICT DO NOTHING
        """,
        map(astuple, tombstones),
    )


async def find(sql: Sql, key: bytes) -> Tombstone | None:
    return await Tombstone.first(sql, f"{Tombstone.QUERY} WHERE key = $1", key)


async def refuse_repeat(sql: Sql, noun: str, key: bytes | None, request_hash: bytes | None) -> None:
    """Raise Purged if this start was made before, or Conflict if its key made another.

    Call it after the insert, which waits for a purge that is removing the first execution.
    """
    if key is None or not (tombstone := await find(sql, key)):
        return
    started = f"This Idempotency-Key started {noun} {tombstone.started_id}"
    if tombstone.request_hash != request_hash:
        raise Conflict(f"{started} with a different input. Use a new key for each request.")
    raise Purged(
        f"{started}, which ended as {tombstone.status} and has since been purged. "
        "To start another, use a new key.",
        tombstone.started_id,
        tombstone.status,
    )


async def why_not_to_fire(
    sql: Sql, definition_id: UUID, nominal_time: datetime, start_key: bytes | None
) -> str | None:
    """Return the reason, if a firing for this time or with this key started work and was purged."""
    if tombstone := await find(sql, start_key or key_of_time(definition_id, nominal_time)):
        return f"It started {tombstone.started_id} before, and that firing has been purged."
    return None


async def forget_old(sql: Sql) -> None:
    await sql.execute(
        """
        DELETE FROM tombstones WHERE key = ANY(ARRAY(
            SELECT key FROM tombstones WHERE purged_at < now() - $1::interval LIMIT $2
        ))
        """,
        LIFETIME,
        _FORGOTTEN_AT_ONCE,
    )
