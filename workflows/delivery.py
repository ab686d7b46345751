"""One outbound webhook: attempts, with waits between them."""

from temporalio import workflow

from stepwell.workflows.lifecycle import Ending, Wakeable, local_activity

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Turn
    from stepwell.core.status import Status

_ATTEMPTS_PER_HISTORY = 100


@workflow.defn(name="Delivery")
class Delivery(Wakeable):
    @workflow.run
    async def run(self, argument: dict[str, str]) -> Ending:
        id_ = argument["id"]
        for _ in range(_ATTEMPTS_PER_HISTORY):
            seen = self.wakes
            turn: Turn = await local_activity("AttemptDelivery", id_, result_type=Turn)
            if Status(turn.status).is_terminal:
                return {"id": id_, "status": turn.status}
            await self.rest(seen, turn.seconds, "backoff")
        return workflow.continue_as_new(argument)
