"""An automation's inbound side: its address, key, subscription, cursor and dropped deliveries.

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
from stepwell.core.triggers.pipeline import Dropped
from stepwell.db.database import Sql
from stepwell.resources.definitions import store as definitions

DROPS_KEPT = 100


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


async def log_drops(sql: Sql, definition_id: UUID, drops: Sequence[Dropped]) -> None:
    """The log is a ring: each entry takes the place of the one a hundred before it."""
    for drop in drops[-DROPS_KEPT:]:
        await sql.execute(
            f"""
            WITH counted AS (
                UPDATE hooks SET drop_count = drop_count + 1
                WHERE definition_id = $1 RETURNING drop_count
            )
            INSERT INTO dropped_deliveries (definition_id, slot, seq, detail)
            SELECT $1, drop_count % {DROPS_KEPT}, drop_count, $2 FROM counted
            ON CONFLICT (definition_id, slot) DO UPDATE
            SET seq = excluded.seq, at = now(), detail = $2
            """,
            definition_id,
            {
                "stage": drop.stage,
                "reason": str(drop)[:500],
                "event": drop.event and drop.event[:200],
            },
        )


def _digest(key: str) -> bytes:
    return hashlib.sha256(encode(key)).digest()


async def unseen(sql: Sql, definition_id: UUID, keys: Sequence[str]) -> set[str]:
    """Which of these polled items are new. The others are remembered for a while longer."""
    rows = await sql.fetch(
        """
        UPDATE polled_items SET seen_at = now()
        WHERE definition_id = $1 AND digest = ANY($2) RETURNING digest
        """,
        definition_id,
        list(map(_digest, keys)),
    )
    seen = {row["digest"] for row in rows}
    return {key for key in keys if _digest(key) not in seen}


async def mark_seen(sql: Sql, definition_id: UUID, key: str) -> bool:
    query = """
        INSERT INTO polled_items (definition_id, digest) VALUES ($1, $2)
        ON CONFLICT DO NOTHING RETURNING 1
    """
    return bool(await sql.fetch(query, definition_id, _digest(key)))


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
        UPDATE hooks SET cursor = NULL, polled_at = NULL, polling_since = now()
        WHERE definition_id = $1
        """,
        definition_id,
    )
