"""One run of an automation."""

import asyncio
from collections.abc import Collection
from typing import Any, NamedTuple

from temporalio import workflow

from stepwell.workflows.lifecycle import (
    Ending,
    Wakeable,
    bookkeeping,
    close_if_interrupted,
    execution,
    heartbeating_activity,
    local_activity,
)

with workflow.unsafe.imports_passed_through():
    from pydantic import TypeAdapter

    from stepwell.activities.messages import Closing, LegRequest, LegResult, Opened
    from stepwell.adapters.temporal import MAIN_QUEUE, SANDBOX_QUEUE
    from stepwell.core.graph import Graph, Node, Workload
    from stepwell.core.planner import Leg, Outcome, next_legs

_PLAN = TypeAdapter(list[Node])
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
        match arguments:
            # A run that can begin at once brings its graph, which saves opening it.
            case [{"id": str(id_), "plan": plan}] if graph := _graph_in(plan):
                return await close_if_interrupted("Run", id_, self._finish(id_, graph, {}))
            case _:
                return await execution("Run", arguments, self._carry_out)

    async def _carry_out(self, run: Opened) -> str:
        if run.is_queued:
            await self.rest(0, None, "concurrency")
            workflow.continue_as_new({"id": run.id})
        return await self._finish(run.id, Graph(run.nodes), dict(run.outcomes))

    async def _finish(self, id_: str, graph: Graph, outcomes: dict[str, Outcome]) -> str:
        return await self._settle_steps(id_, graph, outcomes) or str(
            await bookkeeping("CloseRun", Closing(id_, "settled"), result_type=str)
        )

    async def _settle_steps(
        self, id_: str, graph: Graph, outcomes: dict[str, Outcome]
    ) -> str | None:
        """The run's status, if its last leg closed it."""
        busy: dict[asyncio.Task[LegResult], Busy] = {}
        while len(outcomes) < len(graph.nodes):
            legs = next_legs(
                graph, outcomes, {step for each in busy.values() for step in each.steps}
            )
            is_alone = len(legs) == 1 and not busy
            for leg in legs:
                is_last = len(outcomes) + len(leg.steps) == len(graph.nodes)
                request = LegRequest(id_, list(leg.steps), is_last)
                busy[_start(request, leg, is_alone)] = Busy(leg.steps, self.wakes)

            await workflow.wait_condition(
                lambda: any(task.done() for task in busy) or self._is_long(graph)
            )
            if self._is_long(graph):  # Steps in flight hold leases, and so are not lost by this.
                workflow.continue_as_new({"id": id_})
            for task in [task for task in busy if task.done()]:
                result, wakes_seen = task.result(), busy.pop(task).wakes_seen
                if result.is_run_closed or result.run_status:
                    return result.run_status
                outcomes |= result.outcomes
                if result.waiting_step:
                    resting = asyncio.create_task(self._rest_for(result, wakes_seen))
                    busy[resting] = Busy([result.waiting_step], wakes_seen)
        return None

    async def _rest_for(self, leg: LegResult, wakes_seen: int) -> LegResult:
        """The step is then planned anew, since this settles nothing."""
        step = leg.waiting_step or ""
        await self.rest(wakes_seen, leg.seconds, step, step)
        self.rests += 1
        return LegResult({})

    def _is_long(self, graph: Graph) -> bool:
        return self.rests > _RESTS_PER_HISTORY + len(graph.nodes) or self.wakes > _WAKES_PER_HISTORY


def _graph_in(plan: Any) -> Graph | None:
    """An error here would be retried for ever, so a client's mistake is left to OpenRun."""
    try:
        return Graph(_PLAN.validate_python(plan)) if plan else None
    except (ValueError, KeyError):
        return None


def _start(request: LegRequest, leg: Leg, is_alone: bool) -> asyncio.Task[LegResult]:
    summary = ", ".join(leg.steps)[:_LONGEST_SUMMARY]
    if is_alone and leg.is_brief:
        return local_activity("RunSteps", request, result_type=LegResult, summary=summary)
    queue = SANDBOX_QUEUE if Workload.SANDBOX in leg.steps.values() else MAIN_QUEUE
    return heartbeating_activity(
        "RunSteps", request, result_type=LegResult, summary=summary, task_queue=queue
    )
