"""Stores which mark the APIs and the workers have lately found in their file storage."""

from typing import Literal
from uuid import UUID

from stepwell.db.database import Sql

Role = Literal["api", "worker"]

_IS_RECENT = "seen_at > now() - interval '1 hour'"


async def lock(sql: Sql) -> None:
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended('storage-mark', 0))")


async def note(sql: Sql, role: Role, mark: UUID) -> None:
    await sql.execute(
        f"""
        WITH old AS (DELETE FROM storage_marks WHERE mark <> $2 AND NOT {_IS_RECENT})
        INSERT INTO storage_marks (role, mark) VALUES ($1, $2)
        ON CONFLICT (role, mark) DO UPDATE SET seen_at = now()
        """,
        role,
        mark,
    )


async def all_have_found(sql: Sql, mark: UUID) -> bool:
    """Tell whether an API and a worker have found this mark, and no process has found another."""
    query = f"SELECT count(*) = 2 AND bool_and(mark = $1) FROM storage_marks WHERE {_IS_RECENT}"
    return bool(await sql.fetchval(query, mark))
