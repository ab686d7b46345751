"""One run of an automation."""

import asyncio
from typing import Any

from temporalio import workflow

from stepwell.workflows.lifecycle import (
    HEARTBEAT_TIMEOUT,
    RETRY,
    UNHURRIED,
    Ending,
    bookkeeping,
    execution,
)

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import Closing, LegRequest, LegResult, Opened
    from stepwell.adapters.temporal import MAIN_QUEUE, SANDBOX_QUEUE
    from stepwell.core.graph import Graph, Pace
    from stepwell.core.planner import Leg, Outcome, next_legs

_LONGEST_SUMMARY = 200


@workflow.defn(name="AutomationRun")
class AutomationRun:
    @workflow.run
    async def run(self, argument: Any = None) -> Ending:
        return await execution("Run", argument, self._settle_steps)

    async def _settle_steps(self, run: Opened) -> str:
        graph = Graph(run.nodes)
        outcomes: dict[str, Outcome] = {}
        running: dict[asyncio.Task[LegResult], Leg] = {}
        is_closed = False
        while len(outcomes) < len(graph.nodes) and not is_closed:
            legs = next_legs(
                graph, outcomes, {step for leg in running.values() for step in leg.steps}
            )
            is_alone = len(legs) == 1 and not running
            running |= {_start(run.id, leg, is_alone): leg for leg in legs}
            done, _ = await workflow.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                del running[task]
                outcomes |= task.result().outcomes
                is_closed |= task.result().is_run_closed
        status: str = await bookkeeping("CloseRun", Closing(run.id, "settled"), result_type=str)
        return status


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
