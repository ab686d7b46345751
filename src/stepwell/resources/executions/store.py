"""The columns and transitions that runs and jobs share."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.core.access import Kind
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db.database import Sql
from stepwell.db.notifications import CHANNEL

Close = Callable[[Sql, UUID, Status, Json], Awaitable[bool]]
"""Ends an execution from outside, in a transaction, and says whether it was still open."""


@dataclass(frozen=True)
class Executions:
    """One table of executions."""

    noun: str
    table: str
    workflow_type: str
    definition_kind: Kind

    @property
    def select(self) -> str:
        return f"""
            SELECT e.*, d.name AS definition, d.owner_id AS definition_owner_id,
                initiator.name AS initiator, executor.name AS executor
            FROM {self.table} e
            JOIN definitions d ON d.id = e.definition_id
            LEFT JOIN definitions initiator ON initiator.id = e.initiator_id
            LEFT JOIN definitions executor ON executor.id = e.executor_id
        """

    async def find(self, sql: Sql, id_: UUID) -> asyncpg.Record | None:
        return await sql.fetchrow(f"{self.select} WHERE e.id = $1", id_)

    async def get(self, sql: Sql, id_: UUID) -> asyncpg.Record:
        [row] = await sql.fetch(f"{self.select} WHERE e.id = $1", id_)
        return row

    async def insert_once(self, sql: Sql, columns: Mapping[str, Any]) -> asyncpg.Record:
        """The new row, or the one that has its `start_key` already."""
        placeholders = ", ".join(f"${number}" for number in range(1, len(columns) + 1))
        inserted = await sql.fetchrow(
            f"""
            INSERT INTO {self.table} ({", ".join(columns)}) VALUES ({placeholders})
            ON CONFLICT (start_key) DO NOTHING RETURNING id, request_hash
            """,
            *columns.values(),
        )
        if inserted:
            return inserted
        query = f"SELECT id, request_hash FROM {self.table} WHERE start_key = $1"
        [existing] = await sql.fetch(query, columns["start_key"])
        return existing

    async def close_if_open(self, sql: Sql, id_: UUID, status: Status, error: Json = None) -> bool:
        """Whether this closed it. A closed execution never changes again."""
        closed = await sql.fetch(
            f"""
            UPDATE {self.table} SET status = $2, error = $3, finished_at = clock_timestamp()
            WHERE id = $1 AND finished_at IS NULL RETURNING pg_notify('{CHANNEL}', id::text)
            """,
            id_,
            status,
            error,
        )
        return bool(closed)

    async def undispatched(self, sql: Sql, older_than: float, limit: int) -> list[asyncpg.Record]:
        return await sql.fetch(
            f"""
            {self.select} WHERE e.status = 'PENDING' AND NOT e.is_dispatched
                AND e.created_at < now() - make_interval(secs => $1)
            ORDER BY e.seq LIMIT $2
            """,
            older_than,
            limit,
        )

    async def mark_dispatched(self, sql: Sql, ids: Collection[UUID]) -> None:
        await sql.execute(f"UPDATE {self.table} SET is_dispatched = true WHERE id = ANY($1)", ids)

    async def open_among(self, sql: Sql, workflow_ids: Collection[str]) -> list[asyncpg.Record]:
        return await sql.fetch(
            f"{self.select} WHERE e.workflow_id = ANY($1) AND e.finished_at IS NULL", workflow_ids
        )

    async def open_after(self, sql: Sql, seq: int, limit: int) -> list[asyncpg.Record]:
        """Only those that have a workflow."""
        return await sql.fetch(
            f"""
            {self.select} WHERE e.finished_at IS NULL AND e.seq > $1
                AND (e.is_dispatched OR e.status <> 'PENDING')
            ORDER BY e.seq LIMIT $2
            """,
            seq,
            limit,
        )


RUNS = Executions("run", "runs", "AutomationRun", Kind.AUTOMATION)
JOBS = Executions("job", "jobs", "Job", Kind.JOB_TEMPLATE)
