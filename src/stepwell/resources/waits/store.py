"""Stores what steps wait for, other than time.

A wait ends once: it is answered, or it is called off.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, TypedDict
from uuid import UUID

from stepwell.core.errors import ClaimLost
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.executions.rows import EventRow, RunRow
from stepwell.resources.executions.store import EVENTS

WaitKind = Literal["event", "approval", "run", "job"]
_EVENTS = f"{EVENTS.select} WHERE e.type = $1 AND e.created_at >= $2 AND e.only_for IS NULL"


@dataclass(frozen=True)
class WaitRow(Row):
    QUERY = "SELECT * FROM run_waits"

    id: UUID
    seq: int
    run_id: UUID
    address: str
    kind: WaitKind
    subject_id: UUID | None
    """The run or job that is waited for, or the event that ended the wait."""
    event_type: str | None
    event_paths: str | None
    """The paths that an event must match on, as a JSON list."""
    event_digest: bytes | None
    events_since: datetime | None
    events_used: list[UUID] | None
    approver_ids: list[UUID] | None
    request: Json
    """The filter for an event, or the message to the approvers."""
    decision: Json
    created_at: datetime
    expires_at: datetime | None
    ended_at: datetime | None


class WaitColumns(TypedDict, total=False):
    """The columns of a new wait that depend on its kind."""

    subject_id: UUID
    event_type: str
    event_paths: str
    event_digest: bytes
    events_since: datetime
    events_used: list[UUID]
    approver_ids: list[UUID]
    request: Json


class Earlier(NamedTuple):
    """A step that came before a wait or, with `passes`, that many of a loop's first passes."""

    address: str
    passes: int | None = None


async def find(sql: Sql, id_: UUID) -> WaitRow | None:
    return await WaitRow.first(sql, f"{WaitRow.QUERY} WHERE id = $1", id_)


async def insert(
    sql: Sql,
    run_id: UUID,
    id_: UUID,
    address: str,
    kind: WaitKind,
    expires_at: datetime | None,
    own: WaitColumns,
) -> WaitRow:
    """Begin a wait. Raises ClaimLost if it is there already, or if the run is closed."""
    columns = {"id": id_, "address": address, "kind": kind, "expires_at": expires_at, **own}
    placeholders = ", ".join(f"${number}" for number in range(2, len(columns) + 2))
    wait = await WaitRow.first(
        sql,
        f"""
        INSERT INTO run_waits (run_id, {", ".join(columns)})
        SELECT id, {placeholders} FROM runs WHERE id = $1 AND finished_at IS NULL FOR SHARE
        ON CONFLICT DO NOTHING RETURNING *
        """,
        run_id,
        *columns.values(),
    )
    if wait is None:
        raise ClaimLost
    return wait


async def end_if_open(sql: Sql, id_: UUID) -> WaitRow:
    """End the wait and return it, with any answer that came just before."""
    return await WaitRow.one(
        sql,
        """
        UPDATE run_waits SET ended_at = coalesce(ended_at, now()), events_used = '{}'
        WHERE id = $1 RETURNING *
        """,
        id_,
    )


async def end_under(sql: Sql, run_id: UUID, address: str) -> list[WaitRow]:
    """End the open waits of a step and the steps inside it. An empty address stands for all."""
    return await WaitRow.all(
        sql,
        """
        UPDATE run_waits SET ended_at = now()
        WHERE run_id = $1 AND ended_at IS NULL AND ($2 IN ('', address) OR address ^@ ($2 || '/'))
        RETURNING *
        """,
        run_id,
        address,
    )


async def end_for(sql: Sql, subject_id: UUID) -> WaitRow | None:
    """End the wait for this run or job and return it, if there was one."""
    query = """
        UPDATE run_waits SET ended_at = now() WHERE subject_id = $1 AND ended_at IS NULL RETURNING *
    """
    return await WaitRow.first(sql, query, subject_id)


async def follow_retry(sql: Sql, job_id: UUID, retry_id: UUID) -> None:
    await sql.execute(
        "UPDATE run_waits SET subject_id = $2 WHERE subject_id = $1", job_id, retry_id
    )


async def paths_awaited(sql: Sql, type_: str) -> list[str]:
    """Return the distinct `event_paths`. They are few, so this skips through the index."""
    first = "SELECT min(event_paths) FROM run_waits WHERE event_type = $1 AND ended_at IS NULL"
    rows = await sql.fetch(
        f"""
        WITH RECURSIVE each (paths) AS (
            ({first}) UNION ALL
            SELECT ({first} AND event_paths > paths) FROM each WHERE paths IS NOT NULL
        )
        SELECT paths FROM each WHERE paths IS NOT NULL
        """,
        type_,
    )
    return [row["paths"] for row in rows]


async def awaiting(sql: Sql, type_: str, paths: str, digest: bytes) -> list[WaitRow]:
    return await WaitRow.all(
        sql,
        """
        SELECT * FROM run_waits
        WHERE event_type = $1 AND event_paths = $2 AND event_digest = $3 AND ended_at IS NULL
        """,
        type_,
        paths,
        digest,
    )


async def take_event(sql: Sql, id_: UUID, event: EventRow) -> bool:
    """End a wait with this event if it may take it, and return whether it did.

    A wait that has ended forgets `events_used`, which in a loop grows with every pass.
    """
    taken = await sql.fetch(
        """
        UPDATE run_waits SET ended_at = now(), subject_id = $2, events_used = '{}'
        WHERE id = $1 AND ended_at IS NULL AND $2 <> ALL(events_used)
            AND $3 BETWEEN events_since AND coalesce(expires_at, 'infinity')
        RETURNING 1
        """,
        id_,
        event.id,
        event.created_at,
    )
    return bool(taken)


async def attempts_up_to(sql: Sql, run: RunRow) -> dict[UUID, datetime]:
    """Return the run and those that it is a retry of, with when each was accepted."""
    rows = await sql.fetch(
        """
        WITH RECURSIVE attempts AS (
            SELECT id, retry_of, created_at FROM runs WHERE id = $1 UNION ALL
            SELECT r.id, r.retry_of, r.created_at FROM runs r JOIN attempts a ON r.id = a.retry_of
        )
        SELECT id, created_at FROM attempts
        """,
        run.id,
    )
    return {row["id"]: row["created_at"] for row in rows}


async def events_taken(sql: Sql, run_ids: list[UUID], places: list[Earlier]) -> list[UUID]:
    """Return the events that ended the waits at these places, or inside them.

    Only the latest wait at an address counts, since a retry may take the events in another order.
    """
    rows = await sql.fetch(
        """
        SELECT DISTINCT ON (address) subject_id
        FROM run_waits, unnest($2::text[], $3::integer[]) AS earlier (prefix, passes)
        WHERE run_id = ANY($1) AND kind = 'event' AND CASE
            WHEN NOT (address || '/') ^@ prefix THEN false
            WHEN passes IS NULL THEN true
            ELSE substring(substr(address, length(prefix) + 1) FROM '^[0-9]+')::integer < passes
        END
        ORDER BY address, seq DESC
        """,
        run_ids,
        [f"{each.address}/" for each in places],
        [each.passes for each in places],
    )
    return list({row["subject_id"] for row in rows if row["subject_id"]})


async def undigested_events(sql: Sql, wait: WaitRow, limit: int) -> list[EventRow]:
    return await EventRow.all(
        sql,
        f"""
        {_EVENTS} AND NOT EXISTS (SELECT FROM event_digests WHERE event_id = e.id AND paths = $3)
        LIMIT $4
        """,
        *(wait.event_type, wait.events_since, wait.event_paths, limit),
    )


async def keep_digests(sql: Sql, paths: str, digests: dict[UUID, bytes]) -> None:
    await sql.execute(
        """
        INSERT INTO event_digests SELECT $1, * FROM unnest($2::uuid[], $3::bytea[])
        ON CONFLICT DO NOTHING
        """,
        paths,
        list(digests),
        list(digests.values()),
    )


async def matching_events(sql: Sql, wait: WaitRow) -> list[EventRow]:
    return await EventRow.all(
        sql,
        f"""
        {_EVENTS}
            AND e.id IN (SELECT event_id FROM event_digests WHERE paths = $3 AND digest = $4)
            AND e.id NOT IN (SELECT unnest(events_used) FROM run_waits WHERE id = $5)
        ORDER BY e.created_at, e.seq
        """,
        *(wait.event_type, wait.events_since, wait.event_paths, wait.event_digest),
        wait.id,
    )
