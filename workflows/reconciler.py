"""The one workflow that repairs what crashes and operators leave behind."""

from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError

from stepwell.workflows.calling import start_heartbeating_activity

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import RepairRound
    from stepwell.adapters.temporal import TIMER_QUEUE

RECONCILER_ID = "stepwell-reconciler"
RECONCILER_SUMMARY = "Repair what crashes and outages leave behind"

_DETAILS = (
    "Every few seconds, this starts accepted work that has no workflow, resends lost signals, "
    "puts schedules back, and closes runs, jobs and deliveries whose workflows are gone. "
    "It never ends, and a worker starts it again if it is terminated."
)
_ROUNDS_PER_HISTORY = 120


@workflow.defn(name="Reconciler")
class Reconciler:
    @workflow.run
    async def run(self, last: RepairRound) -> None:
        workflow.set_current_details(_DETAILS)  # Unlike a summary, this outlasts continuing as new.
        for _ in range(_ROUNDS_PER_HISTORY):
            with suppress(ActivityError):  # The worker has logged it, and the next round may do.
                last = await start_heartbeating_activity("Reconcile", last, result_type=RepairRound)
            await workflow.sleep(last.pause, summary="Wait for the next round")
        workflow.continue_as_new(last, task_queue=TIMER_QUEUE)
