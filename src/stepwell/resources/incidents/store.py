"""Stores incidents. Opening, counting and resolving one are each a single guarded statement."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from stepwell.core.errors import ErrorInfo
from stepwell.core.incidents import IncidentCause, Subject
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

About = UUID | Subject
"""A definition's id, or a subject that is not a definition."""
Announced = Literal["opened", "resolved"]

SELECT = """
    SELECT e.*, d.owner_id FROM incidents e
    LEFT JOIN definitions d ON (d.kind, d.name) = (e.kind, e.name)
"""


@dataclass(frozen=True)
class IncidentRow(Row):
    QUERY = SELECT

    id: UUID
    seq: int
    kind: str
    name: str
    cause: IncidentCause
    error: ErrorInfo
    count: int
    opened_at: datetime
    last_at: datetime
    resolved_at: datetime | None
    resolved_by: str | None
    parent_id: UUID | None
    announced: Announced | None
    owner_id: UUID | None
    """The owner of its definition, if it is about one."""


# This selects the subject's kind and name, by a definition's id in $1 or else from $2 and $3.
_SUBJECT = """(
    SELECT kind, name FROM definitions WHERE id = $1
    UNION ALL SELECT $2::text, $3::text WHERE $1::uuid IS NULL
)"""
_IS_OPEN = f"resolved_at IS NULL AND (kind, name) = {_SUBJECT}"


def _subject(about: About) -> tuple[UUID | None, str | None, str | None]:
    return (about, None, None) if isinstance(about, UUID) else (None, about.kind, about.name)


async def open_or_count(
    sql: Sql, about: About, cause: IncidentCause, error: ErrorInfo, after: UUID | None
) -> UUID | None:
    """Count a failure, and return the incident's id if this failure opened it."""
    id_: UUID | None = await sql.fetchval(
        f"""
        INSERT INTO incidents AS e (kind, name, cause, error, parent_id)
        SELECT kind, name, $4, $5, $6 FROM {_SUBJECT} AS subject
        ON CONFLICT (kind, name, cause) WHERE resolved_at IS NULL
        DO UPDATE SET count = e.count + 1, error = $5, last_at = clock_timestamp()
        RETURNING CASE count WHEN 1 THEN id END
        """,
        *_subject(about),
        cause,
        error.as_json(),
        after,
    )
    return id_


async def reword(sql: Sql, about: About, cause: IncidentCause, error: ErrorInfo) -> None:
    query = f"UPDATE incidents SET error = $5 WHERE {_IS_OPEN} AND cause = $4"
    await sql.execute(query, *_subject(about), cause, error.as_json())


async def is_open(sql: Sql, about: About, cause: IncidentCause) -> bool:
    query = f"SELECT EXISTS (SELECT FROM incidents WHERE {_IS_OPEN} AND cause = $4)"
    return bool(await sql.fetchval(query, *_subject(about), cause))


async def resolve_open(
    sql: Sql, about: About, causes: Collection[IncidentCause], after: UUID | None
) -> list[UUID]:
    rows = await sql.fetch(
        f"""
        UPDATE incidents SET resolved_at = clock_timestamp(), parent_id = coalesce($5, parent_id)
        WHERE {_IS_OPEN} AND cause = ANY($4) RETURNING id
        """,
        *_subject(about),
        causes,
        after,
    )
    return [row["id"] for row in rows]


async def resolve_by_hand(sql: Sql, id_: UUID, account: str, after: UUID | None) -> bool:
    query = """
        UPDATE incidents SET resolved_at = clock_timestamp(), resolved_by = $2, parent_id = $3
        WHERE id = $1 AND resolved_at IS NULL RETURNING true
    """
    return bool(await sql.fetchval(query, id_, account, after))


async def find(sql: Sql, id_: UUID, *, lock: bool = False) -> IncidentRow | None:
    locking = "FOR NO KEY UPDATE OF e" if lock else ""
    return await IncidentRow.first(sql, f"{SELECT} WHERE e.id = $1 {locking}", id_)


async def among(sql: Sql, ids: Collection[str]) -> list[IncidentRow]:
    return await IncidentRow.all(sql, f"{SELECT} WHERE e.id = ANY($1)", ids)


async def page(
    sql: Sql,
    subjects: Collection[str] | None,
    is_open: bool | None,
    name: str | None,
    window: Window,
) -> Page[IncidentRow]:
    """List the incidents of these subjects, each written "kind/name", or with None of all."""
    where = {
        "(e.resolved_at IS NULL) = $": is_open,
        "e.name = $": name,
        "e.kind || '/' || e.name = ANY($)": subjects,
    }
    return await page_of(sql, IncidentRow, where, window, position="e.seq")


async def all_open(sql: Sql) -> list[IncidentRow]:
    """Return every open incident, beginning with the one that failed last."""
    query = f"{SELECT} WHERE e.resolved_at IS NULL ORDER BY e.last_at DESC"
    return await IncidentRow.all(sql, query)


async def mark_announced(sql: Sql, id_: UUID, announced: Announced) -> None:
    await sql.execute("UPDATE incidents SET announced = $2 WHERE id = $1", id_, announced)


async def subjects(sql: Sql) -> list[tuple[str, str, UUID | None]]:
    """Return the kind, name and owner of everything that has had an incident."""
    rows = await sql.fetch(f"SELECT DISTINCT kind, name, owner_id FROM ({SELECT}) e")
    return [(row["kind"], row["name"], row["owner_id"]) for row in rows]


async def definitions_with(sql: Sql, cause: IncidentCause) -> set[UUID]:
    """Return the ids of the definitions that have an open incident of this cause."""
    query = """
        SELECT d.id FROM incidents e JOIN definitions d USING (kind, name)
        WHERE resolved_at IS NULL AND cause = $1
    """
    return {row["id"] for row in await sql.fetch(query, cause)}


async def open_counts(sql: Sql) -> dict[str, int]:
    query = "SELECT cause, count(*) FROM incidents WHERE resolved_at IS NULL GROUP BY cause"
    return {row["cause"]: row["count"] for row in await sql.fetch(query)}
