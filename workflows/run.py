"""The workflow of one run of an automation."""

import asyncio
from typing import Any, NamedTuple

from temporalio import workflow

from stepwell.workflows.calling import (
    execute_quick_activity,
    start_heartbeating_activity,
    start_local_activity,
    start_within_share,
)
from stepwell.workflows.execution import Execution, ExecutionResult

with workflow.unsafe.imports_passed_through():
    from pydantic import TypeAdapter

    from stepwell.activities.messages import CloseRequest, ExecutionState, LegRequest, LegResult
    from stepwell.adapters.temporal import MAIN_QUEUE, SANDBOX_QUEUE
    from stepwell.core.fairness import Share
    from stepwell.core.graph import Graph, Node, Workload
    from stepwell.core.planner import Leg, Outcome, next_legs
    from stepwell.core.status import Status

_PLAN = TypeAdapter(list[Node])
_SHARE = TypeAdapter(Share)
_LONGEST_SUMMARY = 200
_WAITS_PER_HISTORY = 100
_WAKES_PER_HISTORY = 1000


class InFlight(NamedTuple):
    """The steps of a leg that is running, or one step that waits."""

    statuses: dict[str, Status]
    wakes_seen: int


@workflow.defn(name="AutomationRun")
class AutomationRun(Execution):
    kind = "Run"

    def __init__(self) -> None:
        super().__init__()
        self._graph = Graph([])
        self._outcomes: dict[str, Outcome] = {}
        self._in_flight: dict[asyncio.Task[LegResult], InFlight] = {}
        self._waiting_steps: list[str] = []
        self._waits_ended = 0
        self._heavy_steps: set[str] = set()
        self._share: Share | None = None

    @workflow.run
    async def run(self, *arguments: Any) -> ExecutionResult:
        match arguments:
            # A run that can begin at once brings its graph, which saves opening it.
            case [{"id": str(id_), "plan": plan, **rest}] if graph := _graph_in(plan):
                self._graph, self._share = graph, _share_in(rest.get("share"))
                return await self.supervise(id_, self._finish(id_))
            case _:
                return await self.open_and_supervise(arguments, self._resume)

    @workflow.query(description="Lists the run's top-level steps, each with its status.")
    def steps(self) -> list[dict[str, str]]:
        known: dict[str, str]
        if self.ending:
            known, otherwise = self.ending.step_statuses, Status.SKIPPED
        else:
            known, otherwise = {}, Status.PENDING
            known |= {step: outcome.status for step, outcome in self._outcomes.items()}
            for each in self._in_flight.values():
                known |= each.statuses
        return [{"id": step, "status": known.get(step, otherwise)} for step in self._graph.nodes]

    def has_seen_it_finish(self, status: str) -> bool:
        """After a reset or a crash, a run can be found closed with steps that were never seen."""
        return status == Status.FINISHED and len(self._outcomes) == len(self._graph.nodes)

    async def _resume(self, run: ExecutionState) -> str:
        self._graph, self._outcomes = Graph(run.nodes), dict(run.outcomes)
        self._share = run.share
        if Status(run.status).is_terminal:  # It was cancelled early, or this is a reset.
            return run.status
        if run.is_queued:
            self.show_waiting("The run waits for a slot in its bucket.")
            await self.sleep(0, None, "Wait for a slot in its bucket")
            workflow.continue_as_new({"id": run.id})
        return await self._finish(run.id)

    async def _finish(self, id_: str) -> str:
        return await self._settle_steps(id_) or str(
            await execute_quick_activity("CloseRun", CloseRequest(id_, "settled"), result_type=str)
        )

    async def _settle_steps(self, id_: str) -> str | None:
        """Run legs until every step has settled. Return the run's status if a leg closed it."""
        in_flight = self._in_flight
        while len(self._outcomes) < len(self._graph.nodes):
            self._start_legs(id_)
            await workflow.wait_condition(
                lambda: any(task.done() for task in in_flight) or self._is_history_long()
            )
            if self._is_history_long():  # Steps in flight hold leases, and so are not lost by this.
                workflow.continue_as_new({"id": id_})
            for task in [task for task in in_flight if task.done()]:
                result, wakes_seen = task.result(), in_flight.pop(task).wakes_seen
                self._outcomes |= result.outcomes
                if result.is_run_closed or result.run_status:
                    return result.run_status
                if result.heavy_step and workflow.patched("heavy-legs"):
                    self._heavy_steps.add(result.heavy_step)
                if step := result.waiting_step:
                    wait = asyncio.create_task(self._wait(step, result.seconds, wakes_seen))
                    in_flight[wait] = InFlight({step: Status.WAITING}, wakes_seen)
        return None

    def _start_legs(self, id_: str) -> None:
        taken = {step for each in self._in_flight.values() for step in each.statuses}
        legs = next_legs(self._graph, self._outcomes, taken)
        is_alone = len(legs) == 1 and not self._in_flight
        for leg in legs:
            is_last = len(self._outcomes) + len(leg.steps) == len(self._graph.nodes)
            is_heavy = not self._heavy_steps.isdisjoint(leg.steps)
            self._heavy_steps.difference_update(leg.steps)
            request = LegRequest(id_, list(leg.steps), is_last, self._share, is_heavy)
            task = _start_leg(request, leg, is_alone and not is_heavy)
            self._in_flight[task] = InFlight(_statuses_during(leg), self.wakes)

    async def _wait(self, step: str, seconds: float | None, wakes_seen: int) -> LegResult:
        """Sleep for a waiting step. This settles nothing, so the step is then planned anew."""
        self._waiting_steps.append(step)
        self._show_waiting_steps()
        await self.sleep(wakes_seen, seconds, f"Wait in {step}", step)
        self._waiting_steps.remove(step)
        self._show_waiting_steps()
        self._waits_ended += 1
        return LegResult({})

    def _show_waiting_steps(self) -> None:
        steps = ", ".join(f"`{step}`" for step in self._waiting_steps)
        self.show_waiting(steps and f"The run waits in {steps}.")

    def _is_history_long(self) -> bool:
        most_waits = _WAITS_PER_HISTORY + len(self._graph.nodes)
        return self._waits_ended > most_waits or self.wakes > _WAKES_PER_HISTORY


def _graph_in(plan: Any) -> Graph | None:
    """An error here would be retried for ever, so a client's mistake is left to OpenRun."""
    try:
        return Graph(_PLAN.validate_python(plan)) if plan else None
    except (ValueError, KeyError):
        return None


def _share_in(given: Any) -> Share | None:
    try:
        return _SHARE.validate_python(given)
    except ValueError:
        return None


def _start_leg(request: LegRequest, leg: Leg, is_alone: bool) -> asyncio.Task[LegResult]:
    summary = ", ".join(leg.steps)[:_LONGEST_SUMMARY]
    if is_alone and leg.is_brief:
        return start_within_share(
            start_local_activity, "RunSteps", request, result_type=LegResult, summary=summary
        )
    queue = SANDBOX_QUEUE if Workload.SANDBOX in leg.steps.values() else MAIN_QUEUE
    return start_within_share(
        start_heartbeating_activity,
        "RunSteps",
        request,
        result_type=LegResult,
        summary=summary,
        task_queue=queue,
    )


def _statuses_during(leg: Leg) -> dict[str, Status]:
    """A leg spends its time in its effect, so the steps after that have yet to begin."""
    statuses, status = {}, Status.PROCESSING
    for step in leg.steps:
        statuses[step] = status
        if step == leg.effect:
            status = Status.PENDING
    return statuses
