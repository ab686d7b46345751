"""Seeing one errand through: waiting for its time, and trying until it is done."""

from temporalio import workflow

from stepwell.workflows.lifecycle import Wakeable, heartbeating_activity

_TURNS_PER_HISTORY = 100


@workflow.defn(name="Errand")
class Errand(Wakeable):
    @workflow.run
    async def run(self, errand_id: str) -> None:
        for _ in range(_TURNS_PER_HISTORY):
            seen = self.wakes
            seconds = await heartbeating_activity("RunErrand", errand_id)
            if seconds is None and self.wakes == seen:
                return
            await self.rest(seen, seconds or 0, "due")
        workflow.continue_as_new(errand_id)
