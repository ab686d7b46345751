"""Telling one person, on one channel, of a failure or of a digest of failures."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

from stepwell.workflows.lifecycle import HEARTBEAT_TIMEOUT, bookkeeping

with workflow.unsafe.imports_passed_through():
    from stepwell.adapters.temporal import DELIVERY_QUEUE

# Counted in tries, about a day's worth, so that time without a worker uses up none.
_RETRY = RetryPolicy(maximum_interval=timedelta(minutes=10), maximum_attempts=150)


@workflow.defn(name="Notice")
class Notice:
    @workflow.run
    async def run(self, notice_id: str) -> str:
        if seconds := await bookkeeping("OpenNotice", notice_id, result_type=float):
            await workflow.sleep(seconds, summary="digest")
        try:
            outcome = await workflow.execute_activity(
                "SendNotice",
                notice_id,
                result_type=str,
                task_queue=DELIVERY_QUEUE,
                start_to_close_timeout=timedelta(minutes=5),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=_RETRY,
            )
        except ActivityError:
            outcome = "abandoned"
        return str(await bookkeeping("CloseNotice", notice_id, outcome, result_type=str))
