"""The queues of shares, which are the rows that have no workflow until it is their turn."""

from stepwell.db.database import Sql
from stepwell.resources.executions.rows import ExecutionRow
from stepwell.resources.executions.store import AnyExecutions
from stepwell.resources.workers import store as workers


async def dequeue(sql: Sql, kind: AnyExecutions, share_key: str, window: int) -> list[ExecutionRow]:
    """Take as many of the oldest rows out of the share's queue as its window has room for.

    It has `window` places for each worker. This needs no lock, since two statements that see the
    same room also pick the same rows.
    """
    table = kind.table
    return await kind.row_type.all(
        sql,
        f"""
        WITH size AS (
            SELECT $2 * greatest(1, {workers.count_polling(kind.task_queue)}) AS places
        ), in_window AS (
            SELECT FROM {table} WHERE share_key = $1 AND NOT is_queued
                AND {kind.is_yet_to_begin} AND {kind.has_slot}
            LIMIT (SELECT places FROM size)
        ), oldest AS (
            SELECT id FROM {table} WHERE share_key = $1 AND {kind.is_next}
            ORDER BY seq LIMIT (SELECT places FROM size) - (SELECT count(*) FROM in_window)
        ), locked AS (
            SELECT id FROM {table} WHERE id = ANY(ARRAY(SELECT id FROM oldest))
                AND is_queued AND finished_at IS NULL
            FOR NO KEY UPDATE SKIP LOCKED
        ), dequeued AS (
            UPDATE {table} SET is_queued = false
            WHERE id = ANY(ARRAY(SELECT id FROM locked)) RETURNING *
        )
        {kind.select_from("dequeued")} ORDER BY e.seq
        """,
        share_key,
        window,
    )


async def shares_with_a_queue(sql: Sql, kind: AnyExecutions) -> list[str]:
    query = f"SELECT DISTINCT share_key FROM {kind.table} WHERE {kind.is_next}"
    return [key for [key] in await sql.fetch(query)]
