"""One attempt at a job."""

from typing import Any

from temporalio import workflow

from stepwell.workflows.lifecycle import HEARTBEAT_TIMEOUT, RETRY, UNHURRIED, Ending, execution

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Opened
    from stepwell.adapters.temporal import SANDBOX_QUEUE


@workflow.defn(name="Job")
class Job:
    @workflow.run
    async def run(self, argument: Any = None) -> Ending:
        return await execution("Job", argument, self._attempt)

    async def _attempt(self, job: Opened) -> str:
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
