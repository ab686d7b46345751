"""Finds the work, timers and keys that a restored database calls for."""

from collections.abc import Iterable
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.resources.executions.rows import ExecutionRow
from stepwell.resources.executions.store import AnyExecutions

_BATCH = 25


async def open_after(sql: Sql, kind: AnyExecutions, seq: int) -> list[ExecutionRow]:
    query = f"{kind.select} WHERE e.finished_at IS NULL AND e.seq > $1 ORDER BY e.seq LIMIT $2"
    return await kind.row_type.all(sql, query, seq, _BATCH)


async def open_workflow_ids(sql: Sql, kinds: Iterable[AnyExecutions]) -> set[str]:
    queries = (f"SELECT workflow_id FROM {kind.table} WHERE finished_at IS NULL" for kind in kinds)
    return {row[0] for row in await sql.fetch(" UNION ALL ".join(queries))}


async def key_ids(sql: Sql) -> set[str]:
    """Return the ids of the encryption keys that stored data needs."""
    used: set[str] = set()
    for row in await sql.fetch(
        "SELECT table_name FROM information_schema.columns "
        "WHERE table_schema = current_schema() AND column_name = 'sealed'"
    ):
        # This leaps from one id to the next in the index, as a table may have millions of rows.
        query = f"SELECT min(key_id) FROM {row['table_name']} WHERE key_id > $1"
        last = ""
        while last := await sql.fetchval(query, last):
            used.add(last)
    return used


async def timer_ids(sql: Sql) -> set[UUID]:
    return {row[0] for row in await sql.fetch("SELECT definition_id FROM timers")}


async def skip_missed_times(sql: Sql) -> None:
    """Keep every timer from catching up on the times that have passed."""
    await sql.execute("UPDATE timers SET active_since = now()")


async def recheck_errands(sql: Sql) -> None:
    """Mark every errand as unchecked, so that the reconciler starts each as soon as it is due."""
    await sql.execute("UPDATE errands SET checked_at = NULL WHERE checked_at IS NOT NULL")
