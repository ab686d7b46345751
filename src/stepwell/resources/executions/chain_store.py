"""The chains behind executions, and how often those from one root have gone round."""

from uuid import UUID

import asyncpg

from stepwell.db.database import Sql
from stepwell.resources.executions.store import DELIVERIES, EVENTS, JOBS, RUNS

_LINK = " UNION ALL ".join(
    f"SELECT id, definition_id, chain FROM {kind.table} WHERE id = $1"
    for kind in (RUNS, JOBS, DELIVERIES, EVENTS)
)


async def find_link(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    """An execution of any sort, with only the columns that tell its chain."""
    return await sql.fetchrow(_LINK, id_)


async def count_reentry(sql: Sql, root_id: UUID) -> int:
    """Count one more. Branches take turns on the row, so none of them overshoots the limit."""
    reentries: int = await sql.fetchval(
        """
        INSERT INTO cycle_counts AS c (root_id) VALUES ($1) ON CONFLICT (root_id)
        DO UPDATE SET reentries = c.reentries + 1, last_at = now() RETURNING reentries
        """,
        root_id,
    )
    return reentries


async def drop_old_counts(sql: Sql) -> None:
    await sql.execute("DELETE FROM cycle_counts WHERE last_at < now() - interval '90 days'")
