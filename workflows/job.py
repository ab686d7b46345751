"""One attempt at a job. A retry is another job, with a workflow of its own."""

from contextlib import suppress
from typing import Any

from temporalio import workflow

from stepwell.workflows.lifecycle import (
    HEARTBEAT_TIMEOUT,
    RETRY,
    UNHURRIED,
    Ending,
    bookkeeping,
    execution,
)

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Opened, Turn
    from stepwell.adapters.temporal import SANDBOX_QUEUE, WAKE
    from stepwell.core.status import Status


@workflow.defn(name="Job")
class Job:
    def __init__(self) -> None:
        self._is_woken = False

    @workflow.run
    async def run(self, argument: Any = None) -> Ending:
        return await execution("Job", argument, self._attempt)

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        """Only a hint that the job's row has changed."""
        self._is_woken = True

    async def _attempt(self, job: Opened) -> str:
        turn = await self._wait_for_turn(job.id)
        if Status(turn.status).is_terminal:
            return turn.status
        # Temporal may deliver this many times. Only the first delivery runs the component.
        status: str = await workflow.execute_activity(
            "RunComponent",
            job.id,
            result_type=str,
            task_queue=SANDBOX_QUEUE,
            start_to_close_timeout=UNHURRIED,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RETRY,
            summary=f"`{job.labels.definition}`",
        )
        return status

    async def _wait_for_turn(self, job_id: str) -> Turn:
        """Sleep until the job is due and has its slot, or has ended. Nothing polls."""
        while True:
            self._is_woken = False
            turn: Turn = await bookkeeping("CheckJob", job_id, result_type=Turn)
            if turn.waits_for is None:
                return turn
            with suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: self._is_woken, timeout=turn.seconds, timeout_summary=turn.waits_for
                )
