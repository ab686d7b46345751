"""Answers the caller of a webhook trigger, who sees a declared response but never the steps."""

import json
from uuid import UUID

from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.notes import Notes
from stepwell.core.status import Status
from stepwell.core.variables.resolver import Items, Unresolved, Variables
from stepwell.core.variables.syntax import mentions_in
from stepwell.core.view import Encoded, ErrorView, View
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.executions import reading
from stepwell.resources.executions.rows import RunRow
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


async def receipt_for(backend: Backend, accepted: RunRow, wait: float) -> Receipt:
    if not wait:
        return Receipt.of(accepted)
    run = await reading.awaited(backend, RUNS_WITH_SPEC, None, accepted.id, wait)
    if run.status is not Status.FINISHED:
        return Receipt.of(run)
    async with backend.db.connection() as sql:
        trigger = (await store.automation_of(sql, run)).trigger
        template = trigger.response_template
        if template is None:
            return Receipt.of(run)
        roots = await _roots(backend, sql, run, template)
    try:
        response = Variables(roots, Notes()).resolve(template)
    except Failure as failure:
        message = 'The run finished, but its "response" cannot be made. Its author must mend it.'
        return _FaultyReceipt.of(run, response_error=ErrorView(code=failure.code, message=message))
    return Receipt.of(run, response=None if isinstance(response, Unresolved) else response)


async def _roots(backend: Backend, sql: Sql, run: RunRow, template: Json) -> dict[str, Json]:
    """Return what the response's variables read, from the copies in which secrets are masked."""
    named = {
        path.segments[0]
        for each in mentions_in(template)
        for path in each.paths()
        if path.root == "steps"
    }
    rows = [row for row in await step_store.steps(sql, run.id, "") if row.step_id in named]
    ids = [id_ for row in rows for id_ in (*row.output_ids, row.detail_id) if id_]
    shown = await Shown.load(backend, sql, [run.input_id, *ids])
    steps = {
        row.step_id: {
            "status": row.status.value,
            "branch": row.branch,
            "error": row.error and row.error.as_json(),
            "detail": json.loads(shown.data[row.detail_id] if row.detail_id else row.detail),
            "output": _items(shown.items(row.output_ids))
            if row.status == Status.FINISHED or row.is_live
            else Unresolved("it was skipped"),
        }
        for row in rows
    }
    return {
        "trigger": _items(shown.items([run.input_id])),
        "steps": steps,
        "run": store.variables_of(run),
    }


def _items(encoded: Encoded) -> Items:
    return Items(json.loads(b"".join(encoded.pieces)))
