"""An automation's inbound side: its address, key, subscription, cursor and the ids it has polled.

The row is never removed, so the address outlives every edit, deletion and restore.
"""

import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from uuid import UUID

import asyncpg

from stepwell.adapters.keyring import Keyring
from stepwell.core.jsonvalue import Json, encode
from stepwell.db.database import Sql
from stepwell.resources.definitions import store as definitions

_SIGNATURE_FAILURES_REPORTED = 3


@dataclass(frozen=True)
class Keys:
    key: str
    provider_secret: str | None = None
    """A signing secret that the provider chose when Stepwell subscribed."""


def new_key() -> str:
    return f"swh_{secrets.token_urlsafe(32)}"


def keys_of(hook: asyncpg.Record, keyring: Keyring) -> Keys:
    return Keys(**json.loads(keyring.unseal(hook["sealed"], hook["key_id"])))


async def ensure(sql: Sql, keyring: Keyring, definition_id: UUID) -> None:
    await sql.execute(
        """
        INSERT INTO hooks (definition_id, address, sealed, key_id) VALUES ($1, $2, $3, $4)
        ON CONFLICT DO NOTHING
        """,
        definition_id,
        secrets.token_hex(16),
        keyring.seal(encode(asdict(Keys(new_key())))),
        keyring.current_id,
    )


async def find(sql: Sql, definition_id: UUID, *, lock: bool = False) -> asyncpg.Record | None:
    locking = "FOR NO KEY UPDATE" if lock else ""
    return await sql.fetchrow(
        f"SELECT *, now() FROM hooks WHERE definition_id = $1 {locking}", definition_id
    )


async def find_at(sql: Sql, address: str) -> asyncpg.Record | None:
    """With the columns of its definition."""
    query = f"""
        SELECT *, now() FROM hooks JOIN ({definitions.SELECT}) d ON d.id = definition_id
        WHERE address = $1
    """
    return await sql.fetchrow(query, address)


async def set_keys(sql: Sql, keyring: Keyring, definition_id: UUID, keys: Keys) -> None:
    await update(
        sql, definition_id, sealed=keyring.seal(encode(asdict(keys))), key_id=keyring.current_id
    )


async def update(sql: Sql, definition_id: UUID, **columns: Json) -> None:
    assignments = ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, start=2))
    await sql.execute(
        f"UPDATE hooks SET {assignments} WHERE definition_id = $1", definition_id, *columns.values()
    )


async def take_capture(sql: Sql, definition_id: UUID) -> bool:
    """Whether this is the one delivery that a waiting capture takes."""
    query = """
        UPDATE hooks SET capture_until = NULL
        WHERE definition_id = $1 AND capture_until > now() RETURNING 1
    """
    return bool(await sql.fetch(query, definition_id))


async def count_signature_failure(sql: Sql, definition_id: UUID) -> bool:
    """Count one, and return whether it is time to tell operators.

    Anyone who knows the address can cause these, so it takes several with no good delivery in
    between, and until a good one comes they are told of at most once a day.
    """
    is_due: bool = await sql.fetchval(
        """
        UPDATE hooks SET signature_failures = least(signature_failures + 1, $2),
            signature_reported_at = CASE WHEN signature_failures + 1 >= $2
                AND (signature_reported_at > now() - interval '1 day') IS NOT TRUE
                THEN now() ELSE signature_reported_at END
        WHERE definition_id = $1 RETURNING (signature_reported_at = now()) IS TRUE
        """,
        definition_id,
        _SIGNATURE_FAILURES_REPORTED,
    )
    return is_due


async def forget_signature_failures(sql: Sql, definition_id: UUID) -> None:
    """Call it when a delivery has verified, so that the next wrong secret is news again."""
    await update(sql, definition_id, signature_failures=0, signature_reported_at=None)


async def count_filter_misses(sql: Sql, definition_id: UUID, digest: bytes, number: int) -> int:
    """Return how many items this filter has dropped for lack of a field, or 0 if one has fitted."""
    total = await sql.fetchval(
        """
        UPDATE hooks SET filter_digest = $2,
            filter_misses = CASE WHEN filter_digest = $2 THEN filter_misses + $3 ELSE $3 END
        WHERE definition_id = $1 RETURNING coalesce(filter_misses, 0)
        """,
        definition_id,
        digest,
        number,
    )
    return int(total)


def digest_of(key: Json) -> bytes:
    return hashlib.sha256(encode(key)).digest()


async def unseen(sql: Sql, definition_id: UUID, keys: Sequence[str]) -> set[str]:
    """Which of these polled items are new. The others are remembered for a while longer."""
    rows = await sql.fetch(
        """
        UPDATE polled_items SET seen_at = now()
        WHERE definition_id = $1 AND digest = ANY($2) RETURNING digest
        """,
        definition_id,
        list(map(digest_of, keys)),
    )
    seen = {row["digest"] for row in rows}
    return {key for key in keys if digest_of(key) not in seen}


async def mark_seen(sql: Sql, definition_id: UUID, keys: Sequence[str]) -> list[str]:
    """Remember these polled items, and return those that were new.

    An item that is new again, as after a reset, takes the place of any copy that was kept of it.
    """
    rows = await sql.fetch(
        """
        WITH new AS (
            INSERT INTO polled_items (definition_id, digest) SELECT $1, unnest($2::bytea[])
            ON CONFLICT DO NOTHING RETURNING digest
        ), superseded AS (
            UPDATE dropped_deliveries SET arrival_id = NULL, resolution = 'DUPLICATE'
            WHERE definition_id = $1 AND arrival_id IS NOT NULL
                AND digest = ANY(ARRAY(SELECT digest FROM new))
        )
        SELECT digest FROM new
        """,
        definition_id,
        list(map(digest_of, keys)),
    )
    new = {row["digest"] for row in rows}
    return [key for key in keys if digest_of(key) in new]


async def forget_old_items(sql: Sql, definition_id: UUID) -> None:
    await sql.execute(
        """DELETE FROM polled_items
           WHERE definition_id = $1 AND seen_at < now() - interval '90 days'""",
        definition_id,
    )


async def reset_polling(sql: Sql, definition_id: UUID) -> None:
    await sql.execute(
        """
        WITH forgotten AS (DELETE FROM polled_items WHERE definition_id = $1)
        UPDATE hooks SET cursor = NULL, polled_at = NULL, error = NULL, polling_since = now()
        WHERE definition_id = $1
        """,
        definition_id,
    )
