"""The columns and queries that runs, jobs, deliveries and events share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar
from uuid import UUID

from stepwell.adapters.temporal import DELIVERY_QUEUE, JOB_QUEUE, MAIN_QUEUE
from stepwell.core.access import Kind
from stepwell.core.fairness import Priority
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.resources.executions.rows import (
    DeliveryRow,
    EventRow,
    ExecutionRow,
    InputSource,
    JobRow,
    RunRow,
    RunWithSpec,
    RunWithTotals,
)
from stepwell.resources.payloads import store as payloads
from stepwell.resources.payloads.store import NewPayload

R_co = TypeVar("R_co", bound=ExecutionRow, covariant=True)
Wider = TypeVar("Wider", bound=ExecutionRow)


Conditions: TypeAlias = dict[str, Any]
"""Conditions on the rows of a list, as `db.filtering.conditions` takes them."""

OF_DEFINITIONS = "e.definition_id = ANY($)"


def of_definition(id_: UUID, initiator_id: UUID | None = None) -> Conditions:
    """Return the conditions for a definition's executions, or for those that one account began."""
    return {"e.definition_id = $": id_, "e.initiator_id = $": initiator_id}


def named_or_owned(
    name_column: str, patterns: Sequence[str], owner_column: str, owner_id: UUID
) -> Conditions:
    """Return the condition for the rows that match a grant's pattern, or belong to this owner."""
    likes = [each.replace("_", r"\_").replace("*", "%").replace("?", "_") for each in patterns]
    return {f"({name_column} LIKE ANY($) OR {owner_column} = '{owner_id}')": likes}


class SharedColumns(TypedDict):
    """The columns that every new execution is given."""

    id: UUID
    definition_id: UUID | None
    initiator_id: UUID | None
    cause_type: str
    cause_id: UUID | None
    depth: int
    chain: Json
    start_key: bytes | None
    request_hash: bytes | None
    workflow_id: str
    trace: str
    is_dispatched: bool
    share_key: str
    priority: Priority
    input_id: UUID | None


class RunColumns(TypedDict, total=False):
    """The columns of a new run. A retry or a called run takes some of them from its parent."""

    root_id: UUID
    identity: UUID
    retry_of: UUID
    input_source: InputSource
    nominal_time: datetime | None
    secret_names: Sequence[str]
    buckets_above: Sequence[bytes]
    bars_agents: str | None
    is_design: bool
    definition_version: int
    saved_version: int | None
    executor_id: UUID
    bucket: bytes
    bucket_key: str
    bucket_limit: int


class JobBucketColumns(TypedDict, total=False):
    key_hash: bytes
    bucket_key: str
    bucket_limit: int
    bucket_ttl: float


class JobColumns(JobBucketColumns):
    scheduled_for: datetime
    start_by: datetime | None
    hide_request: bool
    parent_id: UUID | None
    root_id: UUID
    attempt: int
    nominal_time: datetime
    template_input: Json


class DeliveryColumns(TypedDict):
    executor_id: UUID
    host: str
    method: str
    url: str
    metadata: Json
    message_id: UUID
    max_retries: int
    keep_request: bool
    sealed: bytes
    key_id: str


class EventColumns(TypedDict):
    type: str
    metadata: Json
    search: list[int]
    message_size: int
    replay_of: UUID | None
    only_for: list[UUID] | None
    is_dispatched: bool


OwnColumns: TypeAlias = RunColumns | JobColumns | DeliveryColumns | EventColumns


@dataclass(frozen=True)
class Claim:
    """What a worker learns as it claims a job or a delivery."""

    has_made_room: bool
    """Whether others of its share wait their turn, one of which may now be let in."""


@dataclass(frozen=True)
class Executions(Generic[R_co]):
    """One table of executions, and the type of row that its queries give."""

    row_type: type[R_co]
    noun: str
    table: str
    workflow_type: str
    subject_kind: Kind
    subject: str = "d.name"
    """The column that rights apply to: a definition's name, a host, or an event's type."""
    more_columns: str = ""
    task_queue: str = MAIN_QUEUE
    due_at: str | None = None
    """The column with the time until which a pending row is shown as SCHEDULED."""
    is_yet_to_begin: str = "status = 'PENDING'"
    """SQL for whether a row is due and has not begun."""
    has_slot: str = "true"
    """SQL for whether a row's bucket lets it begin."""

    def __post_init__(self) -> None:
        self.row_type.QUERY = self.select

    @property
    def page(self) -> str:
        """The path at which the console shows this kind of execution."""
        return "webhooks" if self.table == "deliveries" else self.table

    @property
    def is_next(self) -> str:
        """SQL for whether a row waits for nothing but its turn in its share's queue."""
        return f"is_queued AND {self.is_yet_to_begin} AND {self.has_slot}"

    def has_queue(self, share_key: str) -> str:
        """Return SQL for whether any rows wait their turn in the share that this SQL names."""
        others = f"{self.table} others WHERE share_key = {share_key} AND {self.is_next}"
        return f"EXISTS (SELECT FROM {others})"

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

    def widened(self, row_type: type[Wider], more_columns: str) -> "Executions[Wider]":
        """Return the same table, read with further columns into another type of row."""
        fields: dict[str, Any] = {"row_type": row_type, "more_columns": more_columns}
        return Executions(**vars(self) | fields)

    def with_status(self, status: Status | None) -> Conditions:
        """Return the conditions for the rows that are shown with this status."""
        if self.due_at and status in (Status.SCHEDULED, Status.PENDING):
            is_early = f"({self.due_at} > statement_timestamp()) = $"
            return {"e.status = $": Status.PENDING, is_early: status is Status.SCHEDULED}
        if self.table == "runs" and status in (Status.WAITING, Status.PROCESSING):
            is_waiting = f"{RUN_IS_WAITING} = $"
            return {"e.status = $": Status.PROCESSING, is_waiting: status is Status.WAITING}
        return {"e.status = $": status}

    async def history(self, sql: Sql, where: Conditions, window: Window) -> Page[R_co]:
        """Return a page of the rows that meet the conditions, newest first."""
        return await page_of(sql, self.row_type, where, window, position="e.seq")

    async def find(self, sql: Sql, id_: UUID) -> R_co | None:
        return await self.row_type.first(sql, f"{self.select} WHERE e.id = $1", id_)

    async def get(self, sql: Sql, id_: UUID) -> R_co:
        return await self.row_type.one(sql, f"{self.select} WHERE e.id = $1", id_)

    async def insert_once(
        self,
        sql: Sql,
        shared: SharedColumns,
        own: OwnColumns,
        input_: Sequence[NewPayload],
        burst: int | None,
    ) -> R_co:
        """Insert a row with its input and return it, or return the one that has its `start_key`.

        The new row is queued if its share has a queue, or a `burst` of rows that are yet to begin.
        """
        columns: Mapping[str, object] = {"id": shared["id"], **shared, **own}
        places = {name: f"${number}" for number, name in enumerate(columns, 1)}
        if burst:
            key = places["share_key"]
            places["is_queued"] = f"""{self.has_queue(key)} OR EXISTS (
                SELECT FROM {self.table} WHERE share_key = {key} AND {self.is_yet_to_begin}
                OFFSET {burst - 1}
            )"""
        inserted = await self.row_type.first(
            sql,
            f"""
            WITH inserted AS (
                INSERT INTO {self.table} ({", ".join(places)})
                VALUES ({", ".join(places.values())})
                ON CONFLICT (start_key) DO NOTHING RETURNING *
            ), saved AS ({payloads.insertion(len(columns) + 1, "EXISTS (TABLE inserted)")})
            {self.select_from("inserted")}
            """,
            *columns.values(),
            *payloads.arrays_of(input_),
        )
        earlier = f"{self.select} WHERE e.start_key = $1"
        return inserted or await self.row_type.one(sql, earlier, shared["start_key"])

    async def newest_first(self, sql: Sql, ids: Collection[UUID]) -> list[UUID]:
        rows = await sql.fetch(
            f"SELECT id FROM {self.table} WHERE id = ANY($1) ORDER BY seq DESC", ids
        )
        return [row["id"] for row in rows]

    async def workflow_id_of(self, sql: Sql, id_: UUID) -> str | None:
        query = f"SELECT workflow_id FROM {self.table} WHERE id = $1"
        workflow_id: str | None = await sql.fetchval(query, id_)
        return workflow_id

    async def mark_dispatched(self, sql: Sql, ids: Collection[UUID]) -> None:
        await sql.execute(f"UPDATE {self.table} SET is_dispatched = true WHERE id = ANY($1)", ids)

    async def set_in_lane(self, sql: Sql, id_: UUID, *, is_in_lane: bool) -> None:
        await sql.execute(f"UPDATE {self.table} SET is_in_lane = $2 WHERE id = $1", id_, is_in_lane)

    async def open_among(self, sql: Sql, workflow_ids: Collection[str]) -> list[R_co]:
        return await self.row_type.all(
            sql,
            f"{self.select} WHERE e.workflow_id = ANY($1) AND e.finished_at IS NULL",
            workflow_ids,
        )

    async def open_after(self, sql: Sql, seq: int, limit: int) -> list[R_co]:
        """Return the next open rows that have a workflow."""
        return await self.row_type.all(
            sql,
            f"""
            {self.select} WHERE e.finished_at IS NULL AND e.seq > $1
                AND (e.is_dispatched OR e.status <> 'PENDING')
            ORDER BY e.seq LIMIT $2
            """,
            seq,
            limit,
        )


AnyExecutions: TypeAlias = Executions[ExecutionRow]

RUN_IS_WAITING = """(
    e.status = 'PROCESSING' AND coalesce((
        SELECT bool_and(status = 'WAITING') FROM run_steps
        WHERE run_id = e.id AND path = '' AND status IN ('PROCESSING', 'WAITING')
    ), false)
)"""
"""SQL for whether a run, stored as PROCESSING, is shown as WAITING, as all its open steps are."""
_HAS_SLOT = "(bucket IS NULL OR granted_at IS NOT NULL)"
RUNS = Executions(RunRow, "run", "runs", "AutomationRun", Kind.AUTOMATION, has_slot=_HAS_SLOT)
RUNS_WITH_TOTALS = RUNS.widened(
    RunWithTotals,
    f""", {RUN_IS_WAITING} AS is_waiting,
        (SELECT coalesce(sum(credits), 0)::bigint FROM credit_entries WHERE run_id = e.id)
            AS credits,
        -- A loop or a for_each repeats the warnings of the steps inside it.
        (SELECT coalesce(sum(json_array_length(warnings)), 0) FROM run_steps
            WHERE run_id = e.id AND path = '') AS warning_count""",
)
RUNS_WITH_SPEC = RUNS.widened(
    RunWithSpec,
    """, (
        SELECT spec::text FROM definition_revisions
        WHERE definition_id = e.definition_id AND version = e.definition_version
    ) AS spec""",
)
JOBS = Executions(
    JobRow,
    "job",
    "jobs",
    "Job",
    Kind.JOB_TEMPLATE,
    more_columns=""",
        (SELECT id FROM jobs WHERE parent_id = e.id ORDER BY seq DESC LIMIT 1) AS child_id""",
    task_queue=JOB_QUEUE,
    due_at="e.scheduled_for",
    is_yet_to_begin="status = 'PENDING' AND scheduled_for <= statement_timestamp()",
    has_slot=_HAS_SLOT,
)
DELIVERIES = Executions(
    DeliveryRow,
    "delivery",
    "deliveries",
    "Delivery",
    Kind.WEBHOOK,
    "e.host",
    task_queue=DELIVERY_QUEUE,
    due_at="e.next_attempt_at",
    is_yet_to_begin="status = 'PENDING' AND started_at IS NULL",
)
EVENTS = Executions(
    EventRow,
    "event",
    "events",
    "",
    Kind.EVENT_TYPE,
    "e.type",
    """,
        (SELECT shown FROM payloads WHERE id = e.input_id AND e.message_size <= 4096)
            AS small_message""",
)
