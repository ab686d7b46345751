"""The columns and queries that runs, jobs, deliveries and events share."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.adapters.temporal import DELIVERY_QUEUE, JOB_QUEUE, MAIN_QUEUE
from stepwell.core.access import Kind
from stepwell.db.database import Sql


@dataclass(frozen=True)
class Executions:
    """One table of executions."""

    noun: str
    table: str
    workflow_type: str
    subject_kind: Kind
    subject: str = "d.name"
    """What rights to it are rights to: a definition, a webhook's host or an event's type."""
    more_columns: str = ""
    task_queue: str = MAIN_QUEUE

    @property
    def page(self) -> str:
        """Where the console shows them."""
        return "webhooks" if self.table == "deliveries" else self.table

    @property
    def select(self) -> str:
        return self.select_from(self.table)

    def select_from(self, rows: str) -> str:
        return f"""
            SELECT e.*, {self.subject} AS subject, statement_timestamp() AS now,
                coalesce(d.kind, '{self.subject_kind}') AS subject_kind,
                -- Sharing an agent does not show its owner what others ask it.
                CASE WHEN d.kind <> 'agent' THEN d.owner_id ELSE e.initiator_id END
                    AS subject_owner_id,
                initiator.name AS initiator, executor.name AS executor {self.more_columns}
            FROM {rows} e
            LEFT JOIN definitions d ON d.id = e.definition_id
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
            WITH inserted AS (
                INSERT INTO {self.table} ({", ".join(columns)}) VALUES ({placeholders})
                ON CONFLICT (start_key) DO NOTHING RETURNING *
            )
            {self.select_from("inserted")}
            """,
            *columns.values(),
        )
        if inserted:
            return inserted
        [existing] = await sql.fetch(f"{self.select} WHERE e.start_key = $1", columns["start_key"])
        return existing

    async def newest_first(self, sql: Sql, ids: Collection[UUID]) -> list[UUID]:
        rows = await sql.fetch(
            f"SELECT id FROM {self.table} WHERE id = ANY($1) ORDER BY seq DESC", ids
        )
        return [row["id"] for row in rows]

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


RUN_IS_WAITING = """(
    e.status = 'PROCESSING' AND coalesce((
        SELECT bool_and(status = 'WAITING') FROM run_steps
        WHERE run_id = e.id AND path = '' AND status IN ('PROCESSING', 'WAITING')
    ), false)
)"""
"""A run is stored as PROCESSING, and only shown as WAITING while all its open steps are."""
RUNS = Executions(
    "run",
    "runs",
    "AutomationRun",
    Kind.AUTOMATION,
    more_columns=f""", {RUN_IS_WAITING} AS is_waiting,
        (SELECT coalesce(sum(credits), 0)::bigint FROM credit_entries WHERE run_id = e.id)
            AS credits,
        -- A loop or a for_each repeats the warnings of the steps inside it.
        (SELECT coalesce(sum(json_array_length(warnings)), 0) FROM run_steps
            WHERE run_id = e.id AND path = '') AS warning_count""",
)
RUNS_WITH_SPEC = replace(
    RUNS,
    more_columns=""", (
        SELECT spec::text FROM definition_revisions
        WHERE definition_id = e.definition_id AND version = e.definition_version
    ) AS spec""",
)
"""For working on a run rather than showing it."""
JOBS = Executions(
    "job",
    "jobs",
    "Job",
    Kind.JOB_TEMPLATE,
    more_columns=""",
        (SELECT id FROM jobs WHERE parent_id = e.id ORDER BY seq DESC LIMIT 1) AS child_id""",
    task_queue=JOB_QUEUE,
)
DELIVERIES = Executions(
    "delivery", "deliveries", "Delivery", Kind.WEBHOOK, "e.host", task_queue=DELIVERY_QUEUE
)
EVENTS = Executions(
    "event",
    "events",
    "",
    Kind.EVENT_TYPE,
    "e.type",
    """,
        (SELECT shown FROM payloads WHERE id = e.input_id AND e.message_size <= 4096)
            AS small_message""",
)
