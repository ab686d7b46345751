"""Runs and steps as users see them."""

import json
from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import Field

from stepwell.core.errors import NotFound
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.status import Status
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import enclosing
from stepwell.core.view import Encoded, ErrorView, View
from stepwell.db.database import Sql
from stepwell.resources.executions.reading import ExecutionView, shared_fields
from stepwell.resources.executions.rows import RunRow, RunWithTotals
from stepwell.resources.payloads.bounding import Bounded, Omissions, Payloads, Source, bounded
from stepwell.resources.runs import step_store, store

PAYLOADS_OF_A_STEP = ("input", "output", "detail", "warnings", "error")
_START_OF_A_MESSAGE = 100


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
    omitted: Omissions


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
    omitted: Omissions


class RunDefinition(View):
    definition: dict[str, Json]


async def run_view(sql: Sql, run: RunWithTotals) -> RunView:
    steps, values = await _steps(sql, run, "")
    return RunView.of(run, **values.fields("input"), steps=steps)


async def step_views(sql: Sql, run: RunRow, path: str) -> list[StepView]:
    return (await _steps(sql, run, path))[0]


async def _steps(sql: Sql, run: RunRow, path: str) -> tuple[list[StepView], Bounded]:
    body = _body_at((await store.automation_of(sql, run)).body, path)
    rows = {row.step_id: row for row in await step_store.steps(sql, run.id, path)}
    if body is None or (path and not rows):
        raise NotFound(f'The run has no records at "{path}". A path looks like each/0/inner/2.')
    under = f"steps/{path}/" if path else "steps/"
    sources: dict[str, Source | None] = {} if path else {"input": Payloads.one(run.input_id)}
    for row in rows.values():
        sources |= {f"{under}{row.step_id}/{name}": each for name, each in _sources(row).items()}
    values = await bounded(sql, ("runs", run.id), sources, f"{under}{body.last}/output")
    return [
        _recorded(rows[id_], step.type, values, f"{under}{id_}/")
        if id_ in rows
        else _unrecorded(run, id_, step.type)
        for id_, step in body.steps.items()
    ], values


def _body_at(body: Body, path: str) -> Body | None:
    try:
        return enclosing(body, path)[-1].body if path else body
    except LookupError:
        return None


def _sources(row: step_store.StepRow) -> dict[str, Source | None]:
    has_output = row.output_ids or row.status == Status.FINISHED
    return {
        "input": None if row.status == Status.SKIPPED else Payloads(row.input_ids, are_items=True),
        "output": Payloads(row.output_ids, are_items=True) if has_output else None,
        "detail": Payloads.one(row.detail_id) or _current_detail(row),
        "warnings": encode(row.warnings) if row.warnings else None,
        "error": encode(row.error.as_json()) if row.error else None,
    }


def _current_detail(row: step_store.StepRow) -> bytes:
    """Leave out of a step's detail what it waited for, unless it still does."""
    if row.status == Status.WAITING or b'"waitsUntil"' not in row.detail:
        return row.detail
    detail = json.loads(row.detail)
    return encode({key: detail[key] for key in detail if key not in step_store.ABOUT_A_WAIT})


def _with_its_wait(row: step_store.StepRow, stored: Encoded) -> Encoded:
    """Put what a step waits for at the start of a detail that is stored as a payload."""
    small = json.loads(row.detail)
    if not (wait := {key: small[key] for key in step_store.ABOUT_A_WAIT if key in small}):
        return stored
    first, *rest = stored.pieces
    return Encoded((encode(wait)[:-1], b",", memoryview(first)[1:], *rest))


def _recorded(row: step_store.StepRow, type_: str, values: Bounded, under: str) -> StepView:
    fields = values.fields(*PAYLOADS_OF_A_STEP, under=under)
    if row.detail_id and row.status == Status.WAITING and fields["detail"]:
        fields["detail"] = _with_its_wait(row, fields["detail"])
    # A detail that is omitted keeps its small members, such as counts.
    fields["detail"] = fields["detail"] or Encoded(
        (_current_detail(row) if row.detail_id else b"{}",)
    )
    # A step never seems to have no error or no warning. Omitted ones keep their start.
    fields["warnings"], fields["error"] = row.warnings, row.error and row.error.as_json()
    if "warnings" in fields["omitted"]:
        fields["warnings"] = [_start_of(row.warnings[0])]
    if "error" in fields["omitted"]:
        fields["error"]["message"] = _start_of(fields["error"]["message"])
    return StepView.of(row, id=row.step_id, type=type_, **fields)


def _start_of(message: str) -> str:
    return f"{message[:_START_OF_A_MESSAGE]}…"


def _unrecorded(run: RunRow, id_: str, type_: str) -> StepView:
    if not run.finished_at:
        return StepView(id=id_, type=type_, status=Status.PENDING, omitted={})
    reason = f"The run ended as {run.status} before this step."
    return StepView(id=id_, type=type_, status=Status.SKIPPED, skip_reason=reason, omitted={})
