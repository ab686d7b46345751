"""Runs. Each change of state is one guarded statement."""

from uuid import UUID

import asyncpg

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.agent import Agent
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.design import design_by
from stepwell.core.errors import ClaimLost, NotFound
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.core.view import timestamp
from stepwell.db.database import Sql
from stepwell.db.notifications import CHANNEL
from stepwell.resources.definitions.store import parse, spec_at
from stepwell.resources.executions.store import RUNS_WITH_SPEC


async def begin_if_ready(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    """The run, if this began it."""
    return await sql.fetchrow(
        f"""
        WITH begun AS (
            UPDATE runs SET status = 'PROCESSING', started_at = clock_timestamp()
            WHERE id = $1 AND status = 'PENDING' AND (bucket IS NULL OR granted_at IS NOT NULL)
            RETURNING *
        )
        {RUNS_WITH_SPEC.select_from("begun")}
        """,
        id_,
    )


async def note_secret(sql: Sql, id_: UUID, name: str) -> None:
    await sql.execute(
        """
        UPDATE runs SET secret_names = secret_names || $2::text
        WHERE id = $1 AND $2 <> ALL(secret_names)
        """,
        id_,
        name,
    )


def variables_of(run: asyncpg.Record) -> dict[str, str]:
    """What `{{run.…}}` reads."""
    return {
        "id": str(run["id"]),
        "startedAt": timestamp(run["started_at"]),
        "nominalTime": timestamp(run["nominal_time"] or run["created_at"]),
    }


async def spec_of(sql: Sql, run: asyncpg.Record) -> str:
    """The definition that the run started with."""
    return run.get("spec") or await spec_at(sql, run["definition_id"], run["definition_version"])


async def automation_of(sql: Sql, run: asyncpg.Record) -> Automation:
    """What the run carries out."""
    definition = runnable(await spec_of(sql, run))
    return design_by(definition.name) if run["is_design"] else definition.as_automation


def runnable(spec: str) -> Automation | Agent:
    definition = parse(spec, BaseDefinition)
    assert isinstance(definition, Automation | Agent)
    return definition


async def keep_open(sql: Sql, id_: UUID) -> None:
    """Until the transaction ends. Raises ClaimLost if the run is closed already."""
    query = "SELECT true FROM runs WHERE id = $1 AND finished_at IS NULL FOR SHARE"
    if not await sql.fetchval(query, id_):
        raise ClaimLost


async def end_if_open(sql: Sql, id_: UUID, status: Status, error: Json) -> bool:
    ended = await sql.fetch(
        f"""
        UPDATE runs SET status = $2, error = $3, finished_at = clock_timestamp()
        WHERE id = $1 AND finished_at IS NULL RETURNING pg_notify('{CHANNEL}', id::text)
        """,
        id_,
        status,
        error,
    )
    return bool(ended)


async def other_open_retry(sql: Sql, run: asyncpg.Record) -> UUID | None:
    """Retries take turns here, so that a double click does not make an effect twice."""
    if not await sql.fetch("SELECT FROM runs WHERE id = $1 FOR NO KEY UPDATE", run["retry_of"]):
        raise NotFound("The run has just been purged.")
    id_: UUID | None = await sql.fetchval(
        """
        SELECT id FROM runs
        WHERE root_id = $1 AND identity = $2 AND id <> $3 AND finished_at IS NULL
        """,
        run["root_id"],
        run["identity"],
        run["id"],
    )
    return id_
