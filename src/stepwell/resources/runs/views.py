"""Runs and steps as users see them."""

from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import Field

from stepwell.core.errors import NotFound
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import enclosing
from stepwell.core.view import Encoded, ErrorView, View
from stepwell.db.database import Sql
from stepwell.resources.executions.reading import ExecutionView, shared_fields
from stepwell.resources.executions.rows import RunRow, RunWithTotals
from stepwell.resources.payloads.store import Shown
from stepwell.resources.runs import step_store, store


class StepView(View):
    id: str
    type: str
    status: Status
    skip_reason: str | None = None
    branch: str | None = None
    input: Json = None
    output: Json = None
    detail: Json = {}
    warnings: Json = []
    error: ErrorView | None = None
    reused: bool = False
    started_at: datetime | None = None
    finished_at: datetime | None = None


class RunSummary(ExecutionView):
    automation: str | None = None
    agent: str | None = None
    """The agent's name, which is set in place of `automation` for a run of an agent by itself."""
    automation_version: int = Field(validation_alias="definition_version")
    input_source: Literal["explicit", "demo"]
    nominal_time: datetime | None
    """The time that a scheduled run is for."""
    credits: int
    """The cost of the run's own AI steps, in millionths of a US dollar."""
    warning_count: int
    """The number of warnings of all its steps. One that items or passes repeat counts once."""
    saved_version: int | None
    """The number of the saved version that ran, or null if the draft did."""
    wait_reason: Literal["concurrency", "share"] | None
    """What holds the run back: its bucket, or its automation's share of the workers."""
    concurrency_key: Json = Field(validation_alias="bucket_key")
    retry_of: UUID | None
    root_id: UUID
    """The first of the runs that retried or called each other up to this one."""

    @classmethod
    def of(cls, row: RunWithTotals, **others: Any) -> Self:
        return super().of(
            row,
            **shared_fields(row) | {row.subject_kind.value: row.subject} | others,
            wait_reason=_wait_reason(row),
        )


def _wait_reason(run: RunRow) -> str | None:
    if run.lacks_slot:
        return "concurrency"
    return "share" if run.waits_for_share else None


class RunView(RunSummary):
    input: Json
    steps: list[StepView]


class RunDefinition(View):
    definition: dict[str, Json]


async def run_view(sql: Sql, run: RunWithTotals) -> RunView:
    steps, shown = await _steps(sql, run, "")
    return RunView.of(run, input=shown.value(run.input_id), steps=steps)


async def step_views(sql: Sql, run: RunRow, path: str) -> list[StepView]:
    return (await _steps(sql, run, path))[0]


async def _steps(sql: Sql, run: RunRow, path: str) -> tuple[list[StepView], Shown]:
    body = _body_at((await store.automation_of(sql, run)).body, path)
    rows = {row.step_id: row for row in await step_store.steps(sql, run.id, path)}
    if body is None or (path and not rows):
        raise NotFound(f'The run has no records at "{path}". A path looks like each/0/inner/2.')
    ids = [id_ for row in rows.values() for id_ in row.input_ids + row.output_ids]
    shown = await Shown.load(sql, ids if path else [*ids, run.input_id])
    return [
        _recorded(rows[id_], step.type, shown) if id_ in rows else _unrecorded(run, id_, step.type)
        for id_, step in body.steps.items()
    ], shown


def _body_at(body: Body, path: str) -> Body | None:
    try:
        return enclosing(body, path)[-1].body if path else body
    except LookupError:
        return None


def _recorded(row: step_store.StepRow, type_: str, shown: Shown) -> StepView:
    has_output = row.output_ids or row.status == Status.FINISHED
    return StepView.of(
        row,
        id=row.step_id,
        type=type_,
        error=row.error and row.error.as_json(),
        input=None if row.status == Status.SKIPPED else shown.items(row.input_ids),
        output=shown.items(row.output_ids) if has_output else None,
        detail=Encoded((row.detail,)),
    )


def _unrecorded(run: RunRow, id_: str, type_: str) -> StepView:
    if not run.finished_at:
        return StepView(id=id_, type=type_, status=Status.PENDING)
    reason = f"The run ended as {run.status} before this step."
    return StepView(id=id_, type=type_, status=Status.SKIPPED, skip_reason=reason)
