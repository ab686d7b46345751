"""The workflow of one errand, which waits for its time and tries until it is done."""

from temporalio import workflow

from stepwell.workflows.calling import start_heartbeating_activity, start_local_activity
from stepwell.workflows.waking import Wakeable

_ATTEMPTS_PER_HISTORY = 100


@workflow.defn(name="Errand")
class Errand(Wakeable):
    @workflow.run
    async def run(self, errand_id: str, is_brief: bool = False) -> None:
        for _ in range(_ATTEMPTS_PER_HISTORY):
            wakes_seen = self.wakes
            if is_brief:  # Temporal does not hand a workflow's fairness key to a local activity.
                share_key = workflow.info().priority.fairness_key
                seconds = await start_local_activity("RunErrand", errand_id, share_key)
            else:
                seconds = await start_heartbeating_activity("RunErrand", errand_id)
            if seconds is None and self.wakes == wakes_seen:
                return
            await self.sleep(wakes_seen, seconds or 0, "Wait until it is due")
        workflow.continue_as_new(args=[errand_id, is_brief])
