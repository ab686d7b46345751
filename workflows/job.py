"""One attempt at a job. A retry is another job, with a workflow of its own."""

from typing import Any

from temporalio import workflow

from stepwell.workflows.lifecycle import (
    Ending,
    Wakeable,
    bookkeeping,
    execution,
    heartbeating_activity,
)

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Opened, Turn
    from stepwell.adapters.temporal import JOB_QUEUE
    from stepwell.core.status import Status


@workflow.defn(name="Job")
class Job(Wakeable):
    @workflow.run
    async def run(self, *arguments: Any) -> Ending:
        return await execution("Job", arguments, self._attempt)

    async def _attempt(self, job: Opened) -> str:
        turn = await self._wait_for_turn(job)
        if Status(turn.status).is_terminal:
            return turn.status
        # Temporal may deliver this many times. Only the first delivery runs the component.
        summary = job.labels.definition
        return str(
            await heartbeating_activity(
                "RunComponent", job.id, task_queue=JOB_QUEUE, summary=summary
            )
        )

    async def _wait_for_turn(self, job: Opened) -> Turn:
        """Sleep until the job is due and has its slot, or has ended. Nothing polls."""
        turn, seen = job.turn, 0
        while turn is None or turn.waits_for:
            if turn and turn.waits_for:
                await self.rest(seen, turn.seconds, turn.waits_for)
            seen = self.wakes
            turn = await bookkeeping("CheckJob", job.id, result_type=Turn)
        return turn
