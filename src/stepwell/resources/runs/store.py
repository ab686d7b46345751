"""Stores runs. Each change of state is one guarded statement."""

from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.agent import Agent
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.design import design_by
from stepwell.core.errors import ClaimLost, ErrorInfo, NotFound
from stepwell.core.status import Status
from stepwell.core.view import timestamp
from stepwell.db.database import Sql
from stepwell.resources.definitions.store import parse, spec_at
from stepwell.resources.executions.chain_store import has_handler_incident
from stepwell.resources.executions.rows import RunRow, RunWithSpec
from stepwell.resources.executions.store import RUNS, RUNS_WITH_SPEC
from stepwell.resources.payloads.packing import SMALL_BYTES


@dataclass(frozen=True)
class OpenedRun(RunWithSpec):
    """A run as it is after an attempt to begin it."""

    QUERY = f"""
        WITH begun AS (
            UPDATE runs SET status = 'PROCESSING', started_at = clock_timestamp()
            WHERE id = $1 AND status = 'PENDING' AND (bucket IS NULL OR granted_at IS NOT NULL)
            RETURNING *
        ), opened AS (
            SELECT *, true AS has_just_begun,
                {RUNS.has_queue("begun.share_key")} AS has_made_room, false AS has_pauses
            FROM begun
            UNION ALL SELECT *, false, false, EXISTS (SELECT FROM run_pauses WHERE run_id = $1)
            FROM runs WHERE id = $1 AND NOT EXISTS (SELECT FROM begun)
        )
        SELECT run.*, (
            SELECT spec::text FROM definitions WHERE id = run.executor_id AND deleted_at IS NULL
        ) AS executor_spec, (
            SELECT shown FROM payloads
            WHERE id = run.input_id AND size <= {SMALL_BYTES} AND key_id IS NULL AND gaps IS NULL
        ) AS small_input
        FROM ({RUNS_WITH_SPEC.select_from("opened")}) run
    """

    has_just_begun: bool
    has_pauses: bool
    """Whether some destination has asked the run to pause."""
    has_made_room: bool
    """Whether it has just begun, while others of its share wait their turn."""
    executor_spec: str | None
    """The definition of the account that it acts as, unless that is deleted."""
    small_input: bytes | None
    """Its packed input, if that is small and holds no secret and no gap."""

    @property
    def is_fresh(self) -> bool:
        """Whether the run cannot have records yet. A retry begins with those that it reuses."""
        return self.has_just_begun and not self.retry_of


async def begin_if_ready(sql: Sql, id_: UUID) -> OpenedRun:
    """Read the run, and in the same statement begin it if it is pending and need not queue."""
    while True:
        run = await OpenedRun.one(sql, OpenedRun.QUERY, id_)
        # If another leg began it during the statement, the row that was read is out of date.
        if run.status is not Status.PENDING or run.lacks_slot:
            return run


async def note_secret(sql: Sql, id_: UUID, name: str) -> None:
    await sql.execute(
        """
        UPDATE runs SET secret_names = secret_names || $2::text
        WHERE id = $1 AND $2 <> ALL(secret_names)
        """,
        id_,
        name,
    )


def variables_of(run: RunRow) -> dict[str, str]:
    """Return what `{{run.…}}` reads."""
    assert run.started_at, "only a run that has begun resolves variables"
    return {
        "id": str(run.id),
        "startedAt": timestamp(run.started_at),
        "nominalTime": timestamp(run.nominal_time or run.created_at),
    }


async def spec_of(sql: Sql, run: RunRow) -> str:
    """Return the definition that the run started with."""
    if isinstance(run, RunWithSpec):
        return run.spec
    return await spec_at(sql, run.definition_id, run.definition_version)


async def automation_of(sql: Sql, run: RunRow) -> Automation:
    """Return the automation that the run carries out."""
    definition = runnable(await spec_of(sql, run))
    return design_by(definition.name) if run.is_design else definition.as_automation


def runnable(spec: str) -> Automation | Agent:
    definition = parse(spec, BaseDefinition)
    assert isinstance(definition, Automation | Agent)
    return definition


async def keep_open(sql: Sql, id_: UUID) -> None:
    """Keep the run open until the transaction ends. Raises ClaimLost if it is closed already."""
    query = "SELECT true FROM runs WHERE id = $1 AND finished_at IS NULL FOR SHARE"
    if not await sql.fetchval(query, id_):
        raise ClaimLost


class EndedRun(NamedTuple):
    """The facts that come with the statement which ends a run, and spare it further ones."""

    has_handler_incident: bool
    has_taken_items: bool
    """Whether it had taken items from a backlog when the statement began."""


async def end_if_open(
    sql: Sql, id_: UUID, status: Status, error: ErrorInfo | None
) -> EndedRun | None:
    """End the run, or return None if it has ended already."""
    ended = await sql.fetchrow(
        f"""
        UPDATE runs SET status = $2, error = $3, finished_at = clock_timestamp()
        WHERE id = $1 AND finished_at IS NULL
        RETURNING {has_handler_incident("runs")},
            EXISTS (SELECT FROM backlog_items WHERE taker_run_id = $1)
        """,
        id_,
        status,
        error and error.as_json(),
    )
    return EndedRun(*ended) if ended else None


async def other_open_retry(sql: Sql, run: RunRow) -> UUID | None:
    """Return the id of another open retry of the same run, if there is one.

    Retries take turns here, so that a double click does not make an effect twice.
    """
    if not await sql.fetch("SELECT FROM runs WHERE id = $1 FOR NO KEY UPDATE", run.retry_of):
        raise NotFound("The run has just been purged.")
    id_: UUID | None = await sql.fetchval(
        """
        SELECT id FROM runs
        WHERE root_id = $1 AND identity = $2 AND id <> $3 AND finished_at IS NULL
        """,
        run.root_id,
        run.identity,
        run.id,
    )
    return id_
