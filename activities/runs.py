"""The activities of runs."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

from temporalio import activity

from stepwell.activities.endings import INTERRUPTIONS, broken_in
from stepwell.activities.messages import CloseRequest, ExecutionState, LegRequest, LegResult
from stepwell.activities.opening import find_or_accept
from stepwell.activities.supervision import heartbeating
from stepwell.core.fairness import Share
from stepwell.core.status import Status
from stepwell.effects.legs import LegOrder, SettledLeg, settle_leg
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.executions.starting import details_of, labels_of
from stepwell.resources.executions.store import RUNS
from stepwell.resources.runs import accepting, closing, step_store, store
from stepwell.resources.runs.beginning import open_run

_ENDLESS_WAIT = timedelta(days=365)
"""A wait with no deadline gets a timer too, since the Web UI's timeline shows no other waiting."""


class RunActivities:
    def __init__(self, backend: Backend, services: WorkerServices) -> None:
        self._backend = backend
        self._services = services

    @activity.defn(name="OpenRun")
    async def open(self, arguments: str, first_run_id: str) -> ExecutionState:
        run = await find_or_accept(
            self._backend, RUNS, "automation", accepting.start, arguments, first_run_id
        )
        async with self._backend.db.connection() as sql:
            graph = (await store.automation_of(sql, run)).body.graph
            is_fresh = run.status is Status.PENDING and not run.retry_of
            outcomes = {} if is_fresh else await step_store.outcomes(sql, run.id)
            if len(outcomes) == len(graph.nodes):  # It has no leg that would begin it.
                await open_run(sql, run.id)
        nodes = list(graph.nodes.values())
        return ExecutionState(
            str(run.id),
            run.status,
            labels_of(run),
            details_of(self._backend, RUNS, run),
            nodes,
            outcomes,
            run.lacks_slot,
            share=run.share,
        )

    @activity.defn(name="RunSteps")
    async def settle(self, leg: LegRequest) -> LegResult:
        settled = await heartbeating(self._settle_in_a_slot(leg))
        if settled is None:
            return LegResult({}, is_run_closed=True)
        if settled.waiting is None:
            return LegResult(
                settled.outcomes, run_status=settled.run_status, heavy_step=settled.heavy_step
            )
        until = settled.waiting.until
        delay = until - datetime.now(UTC) if until else _ENDLESS_WAIT
        return LegResult(
            settled.outcomes,
            waiting_step=next(step for step in leg.steps if step not in settled.outcomes),
            seconds=delay.total_seconds(),
        )

    async def _settle_in_a_slot(self, leg: LegRequest) -> SettledLeg | None:
        id_ = UUID(leg.run_id)
        share = leg.share or await self._share_of(id_)
        async with self._services.slots.hold(activity.info().task_queue, share, RUNS, id_):
            return await settle_leg(
                self._backend,
                self._services,
                LegOrder(id_, leg.steps, leg.is_last, leg.is_heavy, activity.info().is_local),
            )

    async def _share_of(self, id_: UUID) -> Share:
        async with self._backend.db.connection() as sql:
            return (await RUNS.get(sql, id_)).share

    @activity.defn(name="CloseRun")
    async def close(self, request: CloseRequest) -> str:
        id_ = UUID(request.id)
        ending = broken_in(request.step) if request.step else INTERRUPTIONS.get(request.reason)
        async with changing(self._backend) as change:
            run = await RUNS.get(change.sql, id_)
            return await closing.conclude(change, run, ending)
