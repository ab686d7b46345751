"""How executions end, for the workflows that must end in the same way."""

from dataclasses import replace
from uuid import UUID

from temporalio import activity

from stepwell.activities.messages import INTERNAL_ERROR, Ending, ExecutionKind
from stepwell.core.errors import ErrorInfo
from stepwell.core.status import Status
from stepwell.resources.backend import Backend
from stepwell.resources.executions.rows import JobRow
from stepwell.resources.executions.starting import console_url, labels_of
from stepwell.resources.executions.store import DELIVERIES, JOBS, RUNS, AnyExecutions
from stepwell.resources.runs import step_store

_TABLES: dict[ExecutionKind, AnyExecutions] = {"Run": RUNS, "Job": JOBS, "Delivery": DELIVERIES}
INTERRUPTIONS = {
    "cancelled": (
        Status.CANCELLED,
        ErrorInfo("cancelled", "Its workflow was cancelled in Temporal."),
    ),
    "broken": (
        Status.ERROR,
        ErrorInfo(INTERNAL_ERROR, "Stepwell failed. See the worker's log."),
    ),
}
"""The status and the error of an execution whose workflow was interrupted, by the reason."""


def broken_in(step: str) -> tuple[Status, ErrorInfo]:
    message = f'Stepwell failed in step "{step}". See the worker\'s log.'
    return Status.ERROR, ErrorInfo(INTERNAL_ERROR, message)


class EndingActivities:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @activity.defn(name="ReadEnding")
    async def read(self, kind: ExecutionKind, execution_id: str) -> Ending | None:
        """Return how the execution ended, or None if it has been purged since.

        An execution's error code is always one of Stepwell's. A step's may be a plug-in's choice,
        and so stays out of Temporal.
        """
        id_, table = UUID(execution_id), _TABLES[kind]
        async with self._backend.db.connection() as sql:
            if not (row := await table.find(sql, id_)):
                return None
            # A running job is only asked to stop, and ends as it was asked to a moment later.
            asked = row.stop_request if isinstance(row, JobRow) and not row.finished_at else None
            ended = asked or row
            code = ended.error.code if ended.error else None
            page = console_url(self._backend, table, id_)
            ending = Ending(ended.status, code, definition=labels_of(row).definition, page=page)
            if table is not RUNS:
                return ending
            outcomes = await step_store.outcomes(sql, id_)
            failed = await step_store.first_failed_step(sql, id_) if code == "step_failed" else None
        statuses = {step: outcome.status.value for step, outcome in outcomes.items()}
        return replace(
            ending, failed_step=failed.step_id if failed else None, step_statuses=statuses
        )
