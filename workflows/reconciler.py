"""The one workflow that repairs what crashes and operators leave behind."""

from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError

from stepwell.workflows.lifecycle import heartbeating_activity

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Round

RECONCILER_ID = "stepwell-reconciler"

_ROUNDS_PER_HISTORY = 120


@workflow.defn(name="Reconciler")
class Reconciler:
    @workflow.run
    async def run(self, last: Round) -> None:
        for _ in range(_ROUNDS_PER_HISTORY):
            with suppress(ActivityError):  # The worker has logged it, and the next round may do.
                last = await heartbeating_activity("Reconcile", last, result_type=Round)
            await workflow.sleep(last.pause)
        workflow.continue_as_new(last)
