"""Stores the items that wait for a later run. Each is WAITING, HELD by one run, or DONE."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.steps import types_of
from stepwell.core.steps.container import MapStep
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

_WAITING = "definition_id = $1 AND step = $2 AND status = 'WAITING'"


@dataclass(frozen=True)
class TakenItem(Row):
    """An item that a run holds, and its index among the items of the run's step."""

    QUERY = "SELECT position, item_id, names_id FROM backlog_items"

    position: int
    item_id: UUID
    names_id: UUID


@dataclass(frozen=True)
class WaitingItem(Row):
    QUERY = "SELECT seq, step, added_by, created_at, item_id FROM backlog_items"

    seq: int
    step: str
    added_by: UUID
    created_at: datetime
    item_id: UUID


@dataclass(frozen=True)
class Backlog:
    """The backlog of one step, as one execution of the step sees it."""

    sql: Sql
    definition_id: UUID
    step: str
    run_id: UUID
    address: str
    source: UUID
    """An id for this step's execution, which a run shares with its retries."""
    batch: UUID
    """An id that a run shares with a retry only if the step was given the same items in both."""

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

    async def undo_other_batches(self) -> None:
        """Undo the batch of an earlier attempt at this step that was given other items.

        Its own items, whether it took them or left them, are dropped. Others that it took go back.
        """
        await self.sql.execute(
            """
            UPDATE backlog_items SET taker_source = NULL,
                status = CASE source WHEN $1 THEN 'DONE' ELSE 'WAITING' END
            WHERE (source = $1 AND batch <> $2 AND status = 'WAITING')
                OR (taker_source = $1 AND taker_batch <> $2)
            """,
            self.source,
            self.batch,
        )

    async def take_again(self) -> list[TakenItem]:
        """Take again what this step or an earlier attempt took, unless another has since."""
        return await TakenItem.all(
            self.sql,
            """
            UPDATE backlog_items SET status = 'HELD', taker_run_id = $2 WHERE taker_source = $1
            RETURNING position, item_id, names_id
            """,
            self.source,
            self.run_id,
        )

    async def take(self, most: int) -> list[TakenItem]:
        """Take the oldest waiting items, up to `most`.

        Those that another execution of this step left over in the same run wait for the next run.
        """
        return await TakenItem.all(
            self.sql,
            f"""
            UPDATE backlog_items b SET status = 'HELD', taker_source = $7, taker_batch = $3,
                taker_run_id = $4, taker_address = $5, position = oldest.position
            FROM (
                SELECT seq, row_number() OVER (ORDER BY seq) - 1 AS position FROM backlog_items
                WHERE {_WAITING} AND (added_by <> $4 OR batch = $3) ORDER BY seq LIMIT $6
            ) oldest
            WHERE b.seq = oldest.seq RETURNING b.position, item_id, names_id
            """,
            *(self.definition_id, self.step, self.batch, self.run_id, self.address, most),
            self.source,
        )

    async def size(self) -> int:
        query = f"SELECT count(*) FROM backlog_items WHERE {_WAITING}"
        return int(await self.sql.fetchval(query, self.definition_id, self.step))


async def lock(sql: Sql, definition_id: UUID) -> None:
    query = "SELECT pg_advisory_xact_lock(hashtextextended('backlog/' || $1::uuid, 0))"
    await sql.execute(query, definition_id)


async def release(sql: Sql, run_id: UUID) -> None:
    """Let go of an ended run's items. One goes back unless it acted or its for_each finished."""
    await sql.execute(
        """
        WITH finished AS (
            SELECT concat_ws('/', nullif(path, ''), step_id) FROM run_steps
            WHERE run_id = $1 AND type = ANY($2) AND status = 'FINISHED'
        ), acted AS (
            -- For a record at a/0/b/2, the items a/0 and a/0/b/2.
            SELECT array_to_string(parts[:depth], '/')
            FROM run_steps, string_to_array(path, '/') parts,
                generate_series(2, cardinality(parts), 2) depth
            WHERE run_id = $1 AND has_acted
        )
        UPDATE backlog_items SET status = CASE
            WHEN taker_address IN (TABLE finished) THEN 'DONE'
            WHEN taker_address || '/' || position IN (TABLE acted) THEN 'DONE'
            ELSE 'WAITING' END
        WHERE taker_run_id = $1 AND status = 'HELD'
        """,
        run_id,
        types_of(MapStep),
    )


async def waiting(
    sql: Sql, definition_id: UUID, step: str | None, window: Window
) -> Page[WaitingItem]:
    where = {"status = 'WAITING' AND definition_id = $": definition_id, "step = $": step}
    return await page_of(sql, WaitingItem, where, window, newest_first=False)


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
    """Mark the waiting items as DONE, and return their number.

    The rows stay for as long as their runs do, so that a retry does not add them again.
    """
    status = await sql.execute(
        """
        UPDATE backlog_items SET status = 'DONE', taker_source = NULL
        WHERE definition_id = $1 AND step = coalesce($2, step) AND status = 'WAITING'
        """,
        definition_id,
        step,
    )
    return int(status.removeprefix("UPDATE "))
