"""Items that wait for a later run. Each is WAITING, HELD by one run, or DONE with."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import asyncpg

from stepwell.db.database import Sql

_PURE = "('condition', 'switch', 'filter', 'set')"
_WAITING = "definition_id = $1 AND step = $2 AND status = 'WAITING'"
_OWN_RECORD = """
    SELECT FROM run_steps s WHERE s.run_id = b.taker_run_id
        AND s.path = regexp_replace(b.taker_address, '/?[^/]+$', '')
        AND s.step_id = substring(b.taker_address FROM '[^/]+$')
"""


@dataclass(frozen=True)
class Backlog:
    """That of one step, as one execution of the step sees it."""

    sql: Sql
    definition_id: UUID
    step: str
    run_id: UUID
    address: str
    source: UUID
    batch: UUID

    async def has_batch(self) -> bool:
        query = "SELECT true FROM backlog_items WHERE source = $1 AND batch = $2 LIMIT 1"
        return bool(await self.sql.fetchval(query, self.source, self.batch))

    async def add(self, item_ids: Sequence[UUID], names_id: UUID) -> None:
        await self.sql.execute(
            """
            INSERT INTO backlog_items
                (definition_id, step, added_by, source, batch, names_id, item_id)
            SELECT $1, $2, $3, $4, $5, $6, unnest($7::uuid[])
            """,
            *(self.definition_id, self.step, self.run_id, self.source, self.batch),
            *(names_id, item_ids),
        )

    async def withdraw_earlier(self) -> None:
        """A retry that has other items replaces those that its original left waiting."""
        await self.sql.execute(
            """
            UPDATE backlog_items SET status = 'DONE', taker = NULL
            WHERE source = $1 AND batch <> $2 AND status = 'WAITING'
            """,
            self.source,
            self.batch,
        )

    async def take_again(self) -> list[asyncpg.Record]:
        """What this step, or the one that it is a retry of, took and no other has taken since."""
        return await self.sql.fetch(
            """
            UPDATE backlog_items SET status = 'HELD', taker_run_id = $2 WHERE taker = $1
            RETURNING position, item_id, names_id
            """,
            self.batch,
            self.run_id,
        )

    async def take(self, most: int) -> list[asyncpg.Record]:
        """What other items of the same run left over waits for the next run."""
        return await self.sql.fetch(
            f"""
            UPDATE backlog_items b SET status = 'HELD', taker = $3, taker_run_id = $4,
                taker_address = $5, position = oldest.position
            FROM (
                SELECT seq, row_number() OVER (ORDER BY seq) - 1 AS position FROM backlog_items
                WHERE {_WAITING} AND (added_by <> $4 OR batch = $3) ORDER BY seq LIMIT $6
            ) oldest
            WHERE b.seq = oldest.seq RETURNING b.position, item_id, names_id
            """,
            *(self.definition_id, self.step, self.batch, self.run_id, self.address, most),
        )

    async def size(self) -> int:
        query = f"SELECT count(*) FROM backlog_items WHERE {_WAITING}"
        return int(await self.sql.fetchval(query, self.definition_id, self.step))


async def lock(sql: Sql, definition_id: UUID) -> None:
    query = "SELECT pg_advisory_xact_lock(hashtextextended('backlog/' || $1::uuid, 0))"
    await sql.execute(query, definition_id)


async def release(sql: Sql, run_id: UUID) -> None:
    """For a run that has ended. An item that has had no effect and no error goes back."""
    await sql.execute(
        f"""
        UPDATE backlog_items b SET status = CASE WHEN
            EXISTS ({_OWN_RECORD} AND s.status = 'FINISHED')
            OR b.taker_address || '/' || position IN (
                SELECT array_to_string((string_to_array(path, '/'))[:depth], '/')
                FROM run_steps, generate_series(2, cardinality(string_to_array(path, '/')), 2) depth
                WHERE run_id = $1
                    AND (status = 'ERROR' OR status = 'FINISHED' AND type NOT IN {_PURE})
            )
        THEN 'DONE' ELSE 'WAITING' END
        WHERE taker_run_id = $1 AND status = 'HELD'
        """,
        run_id,
    )


async def sizes(sql: Sql, definition_id: UUID) -> dict[str, int]:
    rows = await sql.fetch(
        """
        SELECT step, count(*) FROM backlog_items
        WHERE definition_id = $1 AND status = 'WAITING' GROUP BY step ORDER BY step
        """,
        definition_id,
    )
    return {row["step"]: row["count"] for row in rows}


async def clear(sql: Sql, definition_id: UUID, step: str | None) -> int:
    """The rows stay for as long as their runs do, so that a retry does not add them again."""
    status = await sql.execute(
        """
        UPDATE backlog_items SET status = 'DONE', taker = NULL
        WHERE definition_id = $1 AND step = coalesce($2, step) AND status = 'WAITING'
        """,
        definition_id,
        step,
    )
    return int(status.removeprefix("UPDATE "))
