"""Stores an automation's address, key, subscription, cursor and the ids that it has polled.

The row is never removed, so the address outlives every edit, deletion and restore.
"""

import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import TypedDict
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.incidents import IncidentCause
from stepwell.core.jsonvalue import Json, encode
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.definitions.store import Stored

_SIGNATURE_FAILURES_REPORTED = 3


Subscription = TypedDict(
    "Subscription", {"id": Json, "digest": str, "cancel": Json, "token": str | None, "with": Json}
)
"""A subscription that was registered with a provider, and what it takes to cancel it."""


@dataclass(frozen=True)
class HookRow(Row):
    """The inbound side of one automation."""

    QUERY = f"""
        SELECT definition_id, address, sealed, key_id, capture_until, capture_by, subscription,
            cursor, polled_at, polling_since, error, signature_failures, filter_digest,
            filter_misses, now(), EXISTS (
                SELECT FROM definitions d JOIN incidents i USING (kind, name)
                WHERE d.id = hooks.definition_id
                    AND i.cause = '{IncidentCause.SIGNING_SECRET}' AND i.resolved_at IS NULL
            ) AS lacks_signing_secret
        FROM hooks
    """

    definition_id: UUID
    address: str
    sealed: bytes
    key_id: str
    capture_until: datetime | None
    capture_by: str | None
    subscription: Subscription | None
    cursor: Json
    polled_at: datetime | None
    polling_since: datetime
    error: str | None
    signature_failures: int
    filter_digest: bytes | None
    filter_misses: int | None
    now: datetime
    """The time of the transaction that read this row."""
    lacks_signing_secret: bool
    """Whether an incident is open because a signature could not be checked."""

    @property
    def is_capturing(self) -> bool:
        return self.capture_until is not None and self.capture_until > self.now


@dataclass(frozen=True)
class Keys:
    key: str
    provider_secret: str | None = None
    """A signing secret that the provider chose when Stepwell subscribed."""


def new_key() -> str:
    return f"swh_{secrets.token_urlsafe(32)}"


def keys_of(hook: HookRow, keyring: Keyring) -> Keys:
    return Keys(**json.loads(keyring.unseal(hook.sealed, hook.key_id)))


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


async def find(sql: Sql, definition_id: UUID, *, lock: bool = False) -> HookRow | None:
    locking = "FOR NO KEY UPDATE" if lock else ""
    return await HookRow.first(
        sql, f"{HookRow.QUERY} WHERE definition_id = $1 {locking}", definition_id
    )


async def find_at(sql: Sql, address: str) -> tuple[HookRow, Stored] | None:
    """Find the hook at an address together with its automation, in one round trip."""
    query = f"""
        SELECT * FROM ({HookRow.QUERY}) h JOIN ({Stored.QUERY}) d ON d.id = definition_id
        WHERE address = $1
    """
    record = await sql.fetchrow(query, address)
    return (HookRow.within(record), Stored.within(record)) if record else None


async def set_keys(sql: Sql, keyring: Keyring, definition_id: UUID, keys: Keys) -> None:
    query = "UPDATE hooks SET sealed = $2, key_id = $3 WHERE definition_id = $1"
    await sql.execute(query, definition_id, keyring.seal(encode(asdict(keys))), keyring.current_id)


async def set_error(sql: Sql, definition_id: UUID, error: str | None) -> None:
    """Record why subscribing or polling last failed, or with None that it worked."""
    await sql.execute("UPDATE hooks SET error = $2 WHERE definition_id = $1", definition_id, error)


async def set_subscription(
    sql: Sql, definition_id: UUID, subscription: Subscription | None
) -> None:
    query = "UPDATE hooks SET subscription = $2 WHERE definition_id = $1"
    await sql.execute(query, definition_id, subscription)


async def begin_polling(sql: Sql, definition_id: UUID) -> None:
    query = "UPDATE hooks SET polling_since = now() WHERE definition_id = $1"
    await sql.execute(query, definition_id)


async def advance_cursor(sql: Sql, definition_id: UUID, cursor: Json, polled_at: datetime) -> None:
    query = "UPDATE hooks SET cursor = $2, polled_at = $3 WHERE definition_id = $1"
    await sql.execute(query, definition_id, cursor, polled_at)


async def begin_capture(sql: Sql, definition_id: UUID, account: str, lasting: timedelta) -> None:
    query = "UPDATE hooks SET capture_until = now() + $2, capture_by = $3 WHERE definition_id = $1"
    await sql.execute(query, definition_id, lasting, account)


async def take_capture(sql: Sql, definition_id: UUID) -> bool:
    """Tell whether this is the one delivery that a waiting capture takes."""
    query = """
        UPDATE hooks SET capture_until = NULL
        WHERE definition_id = $1 AND capture_until > now() RETURNING 1
    """
    return bool(await sql.fetch(query, definition_id))


async def count_signature_failure(sql: Sql, definition_id: UUID) -> bool:
    """Count a wrong signature, and return whether it is time to tell operators.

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
    """Reset the count after a delivery has verified, so that the next wrong secret is reported."""
    query = """
        UPDATE hooks SET signature_failures = 0, signature_reported_at = NULL
        WHERE definition_id = $1
    """
    await sql.execute(query, definition_id)


async def mark_filter_fitting(sql: Sql, definition_id: UUID, digest: bytes | None) -> None:
    """Record that an item has fitted this filter, so that its misses are not counted."""
    query = "UPDATE hooks SET filter_digest = $2, filter_misses = NULL WHERE definition_id = $1"
    await sql.execute(query, definition_id, digest)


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
    """Return those of these polled items that are new, and remember the others for longer."""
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
