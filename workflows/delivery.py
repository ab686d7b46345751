"""The workflow of one outbound webhook, which makes attempts and sleeps between them."""

from temporalio import workflow

from stepwell.workflows.calling import start_local_activity, start_within_share
from stepwell.workflows.execution import Execution, ExecutionResult

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Readiness
    from stepwell.core.status import Status

_ATTEMPTS_PER_HISTORY = 100


@workflow.defn(name="Delivery")
class Delivery(Execution):
    kind = "Delivery"

    @workflow.run
    async def run(self, argument: dict[str, str]) -> ExecutionResult:
        return await self.supervise(argument["id"], self._deliver(argument["id"]))

    async def _deliver(self, id_: str) -> str:
        for _ in range(_ATTEMPTS_PER_HISTORY):
            wakes_seen = self.wakes
            after: Readiness = await start_within_share(
                start_local_activity, "AttemptDelivery", id_, result_type=Readiness
            )
            if Status(after.status).is_terminal:
                return after.status
            await self.sleep(wakes_seen, after.seconds, "Wait for the next attempt")
        return workflow.continue_as_new({"id": id_})
