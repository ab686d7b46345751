"""Stores events, subscriptions by type, and the groups that debouncing and batching fill."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.jsonvalue import Json, as_text, encode
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.rows import EventRow
from stepwell.resources.executions.store import EVENTS, Conditions


def search_terms(pairs: Iterable[tuple[str, Json]]) -> list[int]:
    """Return the hashes by which metadata is searched, which are short whatever the values are."""
    digests = (hashlib.sha256(encode([key, as_text(value)])).digest() for key, value in pairs)
    return [int.from_bytes(digest[:8], signed=True) for digest in digests]


def matching(
    type_: str | None, metadata: Sequence[tuple[str, str]], since: datetime | None
) -> Conditions:
    """Return the conditions for a list of events. A filter that is None lets every event pass."""
    return {
        "e.type = $": type_,
        "e.search @> $": search_terms(metadata) or None,
        "e.created_at >= $": since,
    }


def in_projects(names: Sequence[str] | None) -> Conditions:
    """Return a condition that leaves out the events about other projects' files. None means all."""
    terms = None if names is None else search_terms(("project", name) for name in names)
    return {"(NOT e.type ^@ 'PROJECT_FILE_' OR e.search && $)": terms}


async def subscribe(sql: Sql, definition_id: UUID, type_: str | None) -> None:
    """Subscribe a definition to a type of event or, with no type, end its subscription."""
    await sql.execute("DELETE FROM subscriptions WHERE definition_id = $1", definition_id)
    if type_:
        await sql.execute("INSERT INTO subscriptions VALUES ($1, $2)", definition_id, type_)


async def subscribers(sql: Sql, type_: str) -> list[Stored]:
    """Return the subscriptions to this type."""
    query = f"{Stored.QUERY} JOIN subscriptions s ON s.definition_id = d.id WHERE s.type = $1"
    return await Stored.all(sql, query, type_)


async def is_awaited(sql: Sql, type_: str) -> bool:
    """Tell whether a subscription or a waiting step wants this type of event."""
    found: bool = await sql.fetchval(
        """
        SELECT EXISTS (SELECT FROM subscriptions WHERE type = $1)
            OR EXISTS (SELECT FROM run_waits WHERE event_type = $1 AND ended_at IS NULL)
        """,
        type_,
    )
    return found


async def finish(sql: Sql, id_: UUID) -> bool:
    """Finish the event, and return whether others of its type wait their turn."""
    has_queue = await sql.fetchval(
        f"""
        UPDATE events SET status = 'FINISHED', finished_at = clock_timestamp()
        WHERE id = $1 AND finished_at IS NULL
        RETURNING {EVENTS.has_queue("events.share_key")}
        """,
        id_,
    )
    return bool(has_queue)


async def claim_target(sql: Sql, event_id: UUID, subscription_id: UUID, target: str) -> bool:
    """Claim an event for a subscription, and return whether this transaction is to serve it."""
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


@dataclass(frozen=True)
class TargetRow(Row):
    """The outcome of an event for one subscription."""

    QUERY = """
        SELECT d.name AS subscription, t.target, t.outcome
        FROM event_targets t JOIN definitions d ON d.id = t.subscription_id
        WHERE t.event_id = $1 ORDER BY d.name
    """

    subscription: str
    target: str
    outcome: dict[str, Json] | None
    """The outcome, or None while the event waits in a group."""


async def targets(sql: Sql, event_id: UUID) -> list[TargetRow]:
    return await TargetRow.all(sql, TargetRow.QUERY, event_id)


async def replays(sql: Sql, event_id: UUID) -> list[UUID]:
    rows = await sql.fetch("SELECT id FROM events WHERE replay_of = $1 ORDER BY seq", event_id)
    return [row["id"] for row in rows]


_GROUP = """
    id, subscription_id, is_batch, size, bytes,
    extract(epoch FROM due_at - clock_timestamp())::float AS due_in
"""


@dataclass(frozen=True)
class GroupRow(Row):
    """The events that a subscription debounces or batches together."""

    QUERY = f"SELECT {_GROUP} FROM event_groups"

    id: UUID
    subscription_id: UUID
    is_batch: bool
    size: int
    bytes: int
    due_in: float


async def join_group(
    sql: Sql,
    event: EventRow,
    subscription_id: UUID,
    key: str,
    wait: float,
    longest: float,
    is_batch: bool,
) -> GroupRow:
    """Add an event to the open group with this key, or open one, and return the group.

    The group is put off until `wait` from now, but not past `longest` from its start.
    """
    return await GroupRow.one(
        sql,
        f"""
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
        SELECT {_GROUP} FROM joined
        """,
        event.id,
        subscription_id,
        encode(key),
        event.message_size,
        wait,
        longest,
        is_batch,
    )


async def close_group(sql: Sql, id_: UUID) -> None:
    await sql.execute("UPDATE event_groups SET is_open = false, due_at = now() WHERE id = $1", id_)


async def lock_group(sql: Sql, id_: UUID) -> GroupRow | None:
    return await GroupRow.first(sql, f"{GroupRow.QUERY} WHERE id = $1 FOR UPDATE", id_)


async def take_group(sql: Sql, id_: UUID) -> list[UUID]:
    """Remove a group, and return the ids of its events, oldest first."""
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
    """Lock a type of event, so that a publisher sees a new wait, or the wait sees its event."""
    function = "pg_advisory_xact_lock" if to_wait else "pg_advisory_xact_lock_shared"
    await sql.execute(f"SELECT {function}(hashtextextended('event/' || $1, 0))", type_)


_MOST_PUBLISHED_TYPES = 1000
# DISTINCT would read every event. This leaps along the index from one type to the next.
_TYPES_IN_USE = f"""
    WITH RECURSIVE published AS (
        SELECT min(type) AS type FROM events
        UNION ALL
        SELECT (SELECT min(type) FROM events WHERE type > published.type)
        FROM published WHERE type IS NOT NULL
    )
    (SELECT type FROM published WHERE type IS NOT NULL LIMIT {_MOST_PUBLISHED_TYPES})
    UNION SELECT type FROM subscriptions ORDER BY type
"""


async def types_in_use(sql: Sql) -> list[str]:
    """Return the types of event that have been published or subscribed to."""
    return [row["type"] for row in await sql.fetch(_TYPES_IN_USE)]
