"""Answers the caller of a webhook trigger, who sees a declared response but never the steps."""

from functools import partial
from uuid import UUID

from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, RawJson, raw_size
from stepwell.core.status import Status
from stepwell.core.triggers.responses import response_from
from stepwell.core.variables.syntax import mentions_in
from stepwell.core.view import Encoded, ErrorView, View
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.change import Followup, follow_up
from stepwell.resources.executions import reading
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.executions.starting import Accepted
from stepwell.resources.executions.store import RUNS_WITH_SPEC
from stepwell.resources.payloads.shown import Shown
from stepwell.resources.runs import step_store, store


class Receipt(View):
    id: UUID
    status: Status
    response: Json = None


class _FaultyReceipt(Receipt):
    """The receipt of a finished run whose response could not be made.

    The run has had its effects, so this is no failure that a caller should try again.
    """

    response_error: ErrorView


async def receipt_for(
    backend: Backend, accepted: Accepted[RunRow], followups: list[Followup], wait: float
) -> Receipt:
    """Carry out the followups of the change that has accepted a run, and answer for that run."""
    row, start = accepted.row, partial(follow_up, followups)
    if wait and accepted.is_new and not row.is_queued:
        run = await reading.awaited(backend, RUNS_WITH_SPEC, None, row.id, wait, start)
    else:
        await start()
        if not wait:
            return Receipt.of(row)
        run = await reading.awaited(backend, RUNS_WITH_SPEC, None, row.id, wait)
    if run.status is not Status.FINISHED:
        return Receipt.of(run)
    async with backend.db.connection() as sql:
        trigger = (await store.automation_of(sql, run)).trigger
        template = trigger.response_template
        if template is None:
            return Receipt.of(run)
        items, steps = await _data_for(backend, sql, run, template)
    size = raw_size(items) + sum(
        raw_size(each) for step in steps.values() for each in step.values()
    )
    arguments = template, items, steps, store.variables_of(run)
    try:
        response = await backend.subprocesses.call(
            response_from, *arguments, key=run.definition_id, size=size
        )
    except Failure as failure:
        message = 'The run finished, but its "response" cannot be made. Its author must mend it.'
        return _FaultyReceipt.of(run, response_error=ErrorView(code=failure.code, message=message))
    return Receipt.of(run, response=response)


async def _data_for(
    backend: Backend, sql: Sql, run: RunRow, template: Json
) -> tuple[RawJson, dict[str, Json]]:
    """Return the items and the steps that the response reads, with their secrets masked."""
    paths = [path for each in mentions_in(template) for path in each.paths()]
    named = {path.segments[0] for path in paths if path.root == "steps"}
    rows = [row for row in await step_store.steps(sql, run.id, "") if row.step_id in named]
    ids = [id_ for row in rows for id_ in (*row.output_ids, row.detail_id) if id_]
    input_ids = [run.input_id] if any(path.root == "trigger" for path in paths) else []
    shown = await Shown.load(backend, sql, [*input_ids, *ids])
    steps = {
        row.step_id: {
            "status": row.status.value,
            "branch": row.branch,
            "error": row.error and row.error.as_json(),
            "detail": RawJson(shown.data[row.detail_id] if row.detail_id else row.detail),
            "output": _items(shown.items(row.output_ids))
            if row.status == Status.FINISHED or row.is_live
            else None,
        }
        for row in rows
    }
    return _items(shown.items(input_ids)), steps


def _items(encoded: Encoded) -> RawJson:
    return RawJson(b"".join(encoded.pieces))
