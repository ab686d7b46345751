"""What the workflows of runs, jobs and deliveries share: each ends in the way that its row does."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ClassVar, TypedDict

from temporalio import workflow
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    FailureError,
    is_cancelled_exception,
)

from stepwell.workflows.calling import execute_quick_activity
from stepwell.workflows.waking import Wakeable

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import (
        INTERNAL_ERROR,
        CloseRequest,
        Ending,
        ExecutionKind,
        ExecutionState,
    )
    from stepwell.adapters.temporal import ENDS_AS_ITS_ROW
    from stepwell.core.status import Status

_FAILED = (Status.ERROR, Status.EXPIRED)


class ExecutionResult(TypedDict):
    """What a workflow returns, or else has as the details of its failure."""

    id: str
    status: str


class Execution(Wakeable):
    """A workflow that fails if its row ends as ERROR or EXPIRED, and in no other case."""

    kind: ClassVar[ExecutionKind]

    def __init__(self) -> None:
        super().__init__()
        self.ending: Ending | None = None
        """How the row ended, if the workflow has had to read that."""
        self._link = ""

    async def open_and_supervise(
        self, arguments: Sequence[Any], work: Callable[[ExecutionState], Awaitable[str]]
    ) -> ExecutionResult:
        """Find the row, or make it for a Temporal client, and then supervise the work on it."""
        try:
            state = await self._open(arguments)
        except FailureError as error:
            cause = error.cause if isinstance(error, ActivityError) else error
            if not isinstance(cause, ApplicationError):
                raise
            match arguments:
                case [{"id": str(id_)}] if cause.type == INTERNAL_ERROR:
                    return await self._end_interrupted(id_, error)
            # A caller's mistake is the workflow's own message, not one level down.
            raise cause from None
        return await self.supervise(state.id, work(state))

    async def supervise(self, id_: str, work: Awaitable[str]) -> ExecutionResult:
        """Await work that returns the row's final status. If it is interrupted, close the row."""
        try:
            status = await work
        except (asyncio.CancelledError, FailureError) as error:
            return await self._end_interrupted(id_, error)
        if self.has_seen_it_finish(status) or not workflow.patched(ENDS_AS_ITS_ROW):
            return {"id": id_, "status": status}
        return self._end(id_, await self._read_ending(id_, status))

    def has_seen_it_finish(self, status: str) -> bool:
        """Whether the row has nothing to add, so that the workflow can return at once."""
        return status == Status.FINISHED

    def show_waiting(self, sentence: str = "") -> None:
        """Say in the Web UI what the workflow waits for. This adds nothing to its history."""
        workflow.set_current_details("\n\n".join(filter(None, [sentence, self._link])))

    async def _open(self, arguments: Sequence[Any]) -> ExecutionState:
        # The arguments go on as text, because Temporal's converter would sort their keys.
        state: ExecutionState = await execute_quick_activity(
            f"Open{self.kind}",
            json.dumps(arguments, default=repr),
            workflow.info().first_execution_run_id,
            result_type=ExecutionState,
        )
        if state.labels.origin == "temporal":
            workflow.upsert_search_attributes(
                [pair.key.value_set(pair.value) for pair in state.labels.pairs()]
            )
        self._link = state.details
        self.show_waiting()
        return state

    async def _end_interrupted(self, id_: str, error: BaseException) -> ExecutionResult:
        """Close the row after a cancellation or an internal error. It may have ended already."""
        # Without the patch, a delivery and a local activity's error are left to the reconciler.
        needs_patch = self.kind == "Delivery" or not isinstance(
            error, asyncio.CancelledError | ActivityError
        )
        if needs_patch and not workflow.patched("closes-row-after-any-error"):
            raise error
        is_cancelled = is_cancelled_exception(error)
        request = CloseRequest(id_, "cancelled" if is_cancelled else "broken", _broken_step(error))
        try:
            status = await asyncio.shield(
                execute_quick_activity(f"Close{self.kind}", request, result_type=str)
            )
        except FailureError:  # The row is still open, which the reconciler will notice.
            raise self._failure(id_, Ending(Status.ERROR, INTERNAL_ERROR)) from None
        if not workflow.patched(ENDS_AS_ITS_ROW):
            raise error
        ending = await self._read_ending(id_, status)
        if is_cancelled and ending.status not in _FAILED:
            raise error
        return self._end(id_, ending)

    async def _read_ending(self, id_: str, status: str) -> Ending:
        self.show_waiting()
        try:
            self.ending = await execute_quick_activity(
                "ReadEnding", self.kind, id_, result_type=Ending | None
            )
        except FailureError as error:
            if is_cancelled_exception(error):
                raise
            return Ending(status, INTERNAL_ERROR)
        return self.ending or Ending(status, "purged")

    def _end(self, id_: str, ending: Ending) -> ExecutionResult:
        if ending.status in _FAILED:
            raise self._failure(id_, ending) from None
        return {"id": id_, "status": ending.status}

    def _failure(self, id_: str, ending: Ending) -> ApplicationError:
        """Make a failure that no retry policy repeats, since the row would only stay as it is."""
        of = f" of {ending.definition}" if ending.definition else ""
        where = f" in step '{ending.failed_step}'" if ending.failed_step else ""
        see = f" See {ending.page}" if ending.page else ""
        return ApplicationError(
            f"The {self.kind.lower()}{of} ended as {ending.status}{where}.{see}",
            ExecutionResult(id=id_, status=ending.status),
            type=ending.error_code,
            non_retryable=True,
        )


def _broken_step(error: BaseException) -> str | None:
    """Return the step in which an activity met an internal error, if it has named one."""
    match error.cause if isinstance(error, ActivityError) else error:
        case ApplicationError(details=[str(step)]):
            return step
        case _:
            return None
