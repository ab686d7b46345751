"""Reads and rewrites the texts in a run's or a job's history that may hold a secret."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from stepwell.core.errors import ErrorInfo
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.executions.store import AnyExecutions

_STEPS_AT_ONCE = 500


async def secrets_read(sql: Sql, run_id: UUID) -> set[str]:
    """Return the names of the secrets that the run has read, beyond those its definition names."""
    return set(await sql.fetchval("SELECT secret_names FROM runs WHERE id = $1", run_id) or ())


async def payloads_of_run(sql: Sql, run_id: UUID) -> list[UUID]:
    """Return the ids of the run's payloads, with those that a retry shares with its original."""
    rows = await sql.fetch(
        """
        SELECT id FROM payloads WHERE execution_id = $1
        UNION SELECT unnest(input_ids || output_ids || detail_id) FROM run_steps WHERE run_id = $1
        """,
        run_id,
    )
    return [id_ for [id_] in rows if id_]


@dataclass(frozen=True)
class StepNotes(Row):
    """The texts of a step that has ended."""

    QUERY = """
        SELECT path, step_id, error, warnings, detail FROM run_steps
        WHERE run_id = $1 AND (path, step_id) > ($2, $3)
            AND status NOT IN ('PROCESSING', 'WAITING')
        ORDER BY path, step_id LIMIT $4
    """

    path: str
    step_id: str
    error: ErrorInfo | None
    warnings: list[str]
    detail: Json


async def ended_steps(sql: Sql, run_id: UUID, after: tuple[str, str]) -> list[StepNotes]:
    """Return the next batch of ended steps that follow this path and step id."""
    return await StepNotes.all(sql, StepNotes.QUERY, run_id, *after, _STEPS_AT_ONCE)


async def set_step_notes(sql: Sql, run_id: UUID, step: StepNotes) -> None:
    await sql.execute(
        """
        UPDATE run_steps SET error = $4, warnings = $5, detail = $6
        WHERE run_id = $1 AND path = $2 AND step_id = $3
        """,
        run_id,
        step.path,
        step.step_id,
        step.error and step.error.as_json(),
        step.warnings,
        step.detail,
    )


async def replace_bucket_key(
    sql: Sql, kind: AnyExecutions, root_id: UUID, old: str, new: str
) -> None:
    """Replace the shown key in an execution and in its other attempts."""
    await sql.execute(
        f"""
        UPDATE {kind.table} SET bucket_key = $3
        WHERE root_id = $1 AND bucket_key::text = $2::json::text
        """,
        root_id,
        old,
        new,
    )


async def bucket_key(sql: Sql, kind: AnyExecutions, id_: UUID) -> str:
    return str(await sql.fetchval(f"SELECT bucket_key FROM {kind.table} WHERE id = $1", id_))


async def log_lines(sql: Sql, job_id: UUID) -> dict[int, str]:
    rows = await sql.fetch("SELECT number, text FROM job_logs WHERE job_id = $1", job_id)
    return {row["number"]: row["text"].decode() for row in rows}


async def set_log_lines(sql: Sql, job_id: UUID, lines: Sequence[tuple[int, str]]) -> None:
    await sql.executemany(
        "UPDATE job_logs SET text = $3 WHERE job_id = $1 AND number = $2",
        [(job_id, number, text.encode()) for number, text in lines],
    )
