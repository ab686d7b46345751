"""One run of an automation."""

import asyncio
from collections.abc import Collection
from typing import Any, NamedTuple

from temporalio import workflow

from stepwell.workflows.lifecycle import (
    HEARTBEAT_TIMEOUT,
    RETRY,
    UNHURRIED,
    Ending,
    Wakeable,
    bookkeeping,
    execution,
)

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Closing, LegRequest, LegResult, Opened
    from stepwell.adapters.temporal import MAIN_QUEUE, SANDBOX_QUEUE
    from stepwell.core.graph import Graph, Pace
    from stepwell.core.planner import Leg, next_legs

_LONGEST_SUMMARY = 200
_RESTS_PER_HISTORY = 100
_WAKES_PER_HISTORY = 1000


class Busy(NamedTuple):
    steps: Collection[str]
    wakes_seen: int


@workflow.defn(name="AutomationRun")
class AutomationRun(Wakeable):
    rests = 0

    @workflow.run
    async def run(self, *arguments: Any) -> Ending:
        return await execution("Run", arguments, self._carry_out)

    async def _carry_out(self, run: Opened) -> str:
        if run.is_queued:
            await self.rest(0, None, "concurrency")
            workflow.continue_as_new({"id": run.id})
        await self._settle_steps(run)
        status: str = await bookkeeping("CloseRun", Closing(run.id, "settled"), result_type=str)
        return status

    async def _settle_steps(self, run: Opened) -> None:
        graph, outcomes = Graph(run.nodes), dict(run.outcomes)
        busy: dict[asyncio.Task[LegResult], Busy] = {}
        while len(outcomes) < len(graph.nodes):
            legs = next_legs(
                graph, outcomes, {step for each in busy.values() for step in each.steps}
            )
            is_alone = len(legs) == 1 and not busy
            for leg in legs:
                busy[_start(run.id, leg, is_alone)] = Busy(leg.steps, self.wakes)

            await workflow.wait_condition(
                lambda: any(task.done() for task in busy) or self._is_long(graph)
            )
            if self._is_long(graph):  # Steps in flight hold leases, and so are not lost by this.
                workflow.continue_as_new({"id": run.id})
            for task in [task for task in busy if task.done()]:
                result, wakes_seen = task.result(), busy.pop(task).wakes_seen
                if result.is_run_closed:
                    return
                outcomes |= result.outcomes
                if result.waiting_step:
                    resting = asyncio.create_task(self._rest_for(result, wakes_seen))
                    busy[resting] = Busy([result.waiting_step], wakes_seen)

    async def _rest_for(self, leg: LegResult, wakes_seen: int) -> LegResult:
        """The step is then planned anew, since this settles nothing."""
        await self.rest(wakes_seen, leg.seconds, f"`{leg.waiting_step}`", leg.waiting_step or "")
        self.rests += 1
        return LegResult({})

    def _is_long(self, graph: Graph) -> bool:
        return self.rests > _RESTS_PER_HISTORY + len(graph.nodes) or self.wakes > _WAKES_PER_HISTORY


def _start(run_id: str, leg: Leg, is_alone: bool) -> "asyncio.Task[LegResult]":
    request = LegRequest(run_id, list(leg.steps))
    options: dict[str, Any] = {
        "result_type": LegResult,
        "start_to_close_timeout": UNHURRIED,
        "retry_policy": RETRY,
        "summary": ", ".join(f"`{step}`" for step in leg.steps)[:_LONGEST_SUMMARY],
    }
    # A local activity is much cheaper, but holds up the workflow until it ends.
    if is_alone and not leg.effect:
        return workflow.start_local_activity("RunSteps", request, **options)
    queue = SANDBOX_QUEUE if Pace.SANDBOX in leg.steps.values() else MAIN_QUEUE
    return workflow.start_activity(
        "RunSteps", request, task_queue=queue, heartbeat_timeout=HEARTBEAT_TIMEOUT, **options
    )
