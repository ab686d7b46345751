"""Event history, subscriptions by type, and the groups that debouncing and batching fill."""

import hashlib
from collections.abc import Iterable
from uuid import UUID

import asyncpg

from stepwell.core.jsonvalue import Json, as_text, encode
from stepwell.db.database import Sql
from stepwell.db.notifications import CHANNEL


def search_terms(pairs: Iterable[tuple[str, Json]]) -> list[int]:
    """Metadata is searched by hashes, which are short whatever the values are."""
    digests = (hashlib.sha256(encode([key, as_text(value)])).digest() for key, value in pairs)
    return [int.from_bytes(digest[:8], signed=True) for digest in digests]


async def subscribe(sql: Sql, definition_id: UUID, type_: str | None) -> None:
    """With no type, this ends the subscription."""
    await sql.execute("DELETE FROM subscriptions WHERE definition_id = $1", definition_id)
    if type_:
        await sql.execute("INSERT INTO subscriptions VALUES ($1, $2)", definition_id, type_)


async def subscribers(sql: Sql, type_: str) -> dict[str, UUID]:
    """The ids of the subscriptions to this type, by name."""
    query = """
        SELECT name, id FROM subscriptions s JOIN definitions d ON d.id = s.definition_id
        WHERE s.type = $1
    """
    return {row["name"]: row["id"] for row in await sql.fetch(query, type_)}


async def is_awaited(sql: Sql, type_: str) -> bool:
    """Whether a subscription or a waiting step wants this type."""
    found: bool = await sql.fetchval(
        """
        SELECT EXISTS (SELECT FROM subscriptions WHERE type = $1)
            OR EXISTS (SELECT FROM run_waits WHERE event_type = $1 AND ended_at IS NULL)
        """,
        type_,
    )
    return found


async def finish(sql: Sql, id_: UUID) -> None:
    await sql.execute(
        f"""
        UPDATE events SET status = 'FINISHED', finished_at = clock_timestamp()
        WHERE id = $1 AND finished_at IS NULL RETURNING pg_notify('{CHANNEL}', id::text)
        """,
        id_,
    )


async def claim_target(sql: Sql, event_id: UUID, subscription_id: UUID, target: str) -> bool:
    """Whether this transaction is the one that serves this subscription with this event."""
    claimed = await sql.fetch(
        """
        INSERT INTO event_targets (event_id, subscription_id, target) VALUES ($1, $2, $3)
        ON CONFLICT DO NOTHING RETURNING 1
        """,
        event_id,
        subscription_id,
        target,
    )
    return bool(claimed)


async def settle_targets(
    sql: Sql, event_ids: list[UUID], subscription_id: UUID, outcome: Json
) -> None:
    await sql.execute(
        """
        UPDATE event_targets SET outcome = $3, group_id = NULL
        WHERE event_id = ANY($1) AND subscription_id = $2
        """,
        event_ids,
        subscription_id,
        outcome,
    )


async def targets(sql: Sql, event_id: UUID) -> list[asyncpg.Record]:
    return await sql.fetch(
        """
        SELECT d.name AS subscription, t.target, t.outcome
        FROM event_targets t JOIN definitions d ON d.id = t.subscription_id
        WHERE t.event_id = $1 ORDER BY d.name
        """,
        event_id,
    )


async def replays(sql: Sql, event_id: UUID) -> list[UUID]:
    rows = await sql.fetch("SELECT id FROM events WHERE replay_of = $1 ORDER BY seq", event_id)
    return [row["id"] for row in rows]


async def join_group(
    sql: Sql,
    event: asyncpg.Record,
    subscription_id: UUID,
    key: str,
    wait: float,
    longest: float,
    is_batch: bool,
) -> asyncpg.Record:
    """An event puts its group off until `wait` from now, but not past `longest` from its start."""
    [group] = await sql.fetch(
        """
        WITH joined AS (
            INSERT INTO event_groups AS g (subscription_id, key, is_batch, bytes, due_at)
            VALUES ($2, sha256($3), $7, $4,
                now() + make_interval(secs => least($5::float, $6::float)))
            ON CONFLICT (subscription_id, key, is_batch) WHERE is_open DO UPDATE
            SET size = g.size + 1, bytes = g.bytes + $4, due_at = least(
                now() + make_interval(secs => $5), g.created_at + make_interval(secs => $6)
            )
            RETURNING *
        ), marked AS (
            UPDATE event_targets SET group_id = joined.id FROM joined
            WHERE event_id = $1 AND event_targets.subscription_id = $2
        )
        SELECT * FROM joined
        """,
        event["id"],
        subscription_id,
        encode(key),
        event["message_size"],
        wait,
        longest,
        is_batch,
    )
    return group


async def close_group(sql: Sql, id_: UUID) -> None:
    await sql.execute("UPDATE event_groups SET is_open = false, due_at = now() WHERE id = $1", id_)


async def lock_group(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    return await sql.fetchrow(
        """
        SELECT *, extract(epoch FROM due_at - clock_timestamp())::float AS due_in
        FROM event_groups WHERE id = $1 FOR UPDATE
        """,
        id_,
    )


async def take_group(sql: Sql, id_: UUID) -> list[UUID]:
    """Remove a group. Returns its events, oldest first."""
    await sql.execute("DELETE FROM event_groups WHERE id = $1", id_)
    rows = await sql.fetch(
        """
        SELECT e.id FROM event_targets t JOIN events e ON e.id = t.event_id
        WHERE t.group_id = $1 ORDER BY e.seq
        """,
        id_,
    )
    return [row["id"] for row in rows]


async def lock_event_type(sql: Sql, type_: str, *, to_wait: bool) -> None:
    """So that a publisher sees a new wait, or else the wait sees the publisher's event."""
    function = "pg_advisory_xact_lock" if to_wait else "pg_advisory_xact_lock_shared"
    await sql.execute(f"SELECT {function}(hashtextextended('event/' || $1, 0))", type_)
