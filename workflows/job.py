"""The workflow of one attempt at a job. A retry is another job, with a workflow of its own."""

from typing import Any

from temporalio import workflow

from stepwell.workflows.calling import (
    execute_quick_activity,
    start_heartbeating_activity,
    start_local_activity,
    start_within_share,
)
from stepwell.workflows.execution import Execution, ExecutionResult

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import ExecutionState, Readiness
    from stepwell.adapters.temporal import JOB_QUEUE
    from stepwell.core.status import Status


@workflow.defn(name="Job")
class Job(Execution):
    kind = "Job"

    @workflow.run
    async def run(self, *arguments: Any) -> ExecutionResult:
        match arguments:
            case [{"id": str(id_), "plan": "ready"}]:
                return await self.supervise(id_, self._begin(id_))
            case _:
                return await self.open_and_supervise(arguments, self._attempt)

    async def _begin(self, id_: str) -> str:
        """Let this worker run the job if it is brief, which saves a trip through Temporal."""
        job = await start_local_activity("BeginJob", id_, result_type=ExecutionState)
        return await self._attempt(job)

    async def _attempt(self, job: ExecutionState) -> str:
        if Status(job.status).is_terminal:  # It was brief or cancelled, or this is a reset.
            return job.status
        status = await self._wait_until_ready(job)
        if Status(status).is_terminal:
            return status
        # Temporal may deliver this many times. Only the first delivery runs the component.
        return str(
            await start_within_share(
                start_heartbeating_activity,
                "RunComponent",
                job.id,
                task_queue=JOB_QUEUE,
                summary=job.labels.definition,
            )
        )

    async def _wait_until_ready(self, job: ExecutionState) -> str:
        """Sleep until the job is due and has its slot, or has ended, and return its status."""
        readiness, wakes_seen = job.turn, 0
        while readiness is None or readiness.waits_for:
            if readiness:
                is_due = readiness.waits_for == "concurrency"
                awaited = "a slot in its bucket" if is_due else "its time"
                self.show_waiting(f"The job waits for {awaited}.")
                await self.sleep(wakes_seen, readiness.seconds, f"Wait for {awaited}")
                self.show_waiting()
            wakes_seen = self.wakes
            readiness = await execute_quick_activity("CheckJob", job.id, result_type=Readiness)
        return readiness.status
