"""Stores each repair's cursor, its failures in a row, and when it last succeeded."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepwell.core.jsonvalue import Json, encode
from stepwell.db.database import Sql
from stepwell.resources.executions.rows import (
    ExecutionRow,
)
from stepwell.resources.executions.store import AnyExecutions


@dataclass(frozen=True)
class RepairState:
    name: str
    cursor: Json = None
    failures: int = 0


async def states(sql: Sql) -> dict[str, RepairState]:
    rows = await sql.fetch("SELECT name, cursor, failures FROM repairs")
    return {row["name"]: RepairState(**row) for row in rows}


async def save(sql: Sql, latest: Sequence[RepairState]) -> None:
    await sql.execute(
        """
        INSERT INTO repairs AS r (name, cursor, failures)
        SELECT name, cursor::json, failures
        FROM unnest($1::text[], $2::text[], $3::integer[]) AS latest (name, cursor, failures)
        ON CONFLICT (name) DO UPDATE SET cursor = excluded.cursor, failures = excluded.failures,
            succeeded_at = CASE excluded.failures WHEN 0 THEN now() ELSE r.succeeded_at END
        """,
        [each.name for each in latest],
        [encode(each.cursor).decode() for each in latest],
        [each.failures for each in latest],
    )


async def last_successes(sql: Sql) -> dict[str, float]:
    """Return when each repair last succeeded, in seconds since 1970.

    One that has never succeeded has the time of its first try.
    """
    rows = await sql.fetch("SELECT name, extract(epoch FROM succeeded_at)::float FROM repairs")
    return {row[0]: row[1] for row in rows}


async def undispatched(
    sql: Sql, kind: AnyExecutions, older_than: float, after: int, limit: int
) -> list[ExecutionRow]:
    """Return the outbox's next rows, which were accepted a while ago and may lack a workflow."""
    return await kind.row_type.all(
        sql,
        f"""
        {kind.select} WHERE e.status = 'PENDING' AND NOT e.is_dispatched AND NOT e.is_queued
            AND e.created_at < now() - make_interval(secs => $1) AND e.seq > $2
        ORDER BY e.seq LIMIT $3
        """,
        older_than,
        after,
        limit,
    )
