"""The activities of runs."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

from temporalio import activity

from stepwell.activities.endings import INTERRUPTIONS, broken_in
from stepwell.activities.messages import CloseRequest, ExecutionState, LegRequest, LegResult
from stepwell.activities.opening import find_or_accept
from stepwell.activities.supervision import heartbeating
from stepwell.effects.legs import settle_leg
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
            opened = await open_run(sql, run.id)
            graph = (await store.automation_of(sql, opened)).body.graph
            outcomes = {} if opened.is_fresh else await step_store.outcomes(sql, run.id)
        nodes = list(graph.nodes.values())
        return ExecutionState(
            str(run.id),
            run.status,
            labels_of(run),
            details_of(self._backend, RUNS, run),
            nodes,
            outcomes,
            opened.lacks_slot,
        )

    @activity.defn(name="RunSteps")
    async def settle(self, leg: LegRequest) -> LegResult:
        settled = await heartbeating(
            settle_leg(self._backend, self._services, UUID(leg.run_id), leg.steps, leg.is_last)
        )
        if settled is None:
            return LegResult({}, is_run_closed=True)
        if settled.waiting is None:
            return LegResult(settled.outcomes, run_status=settled.run_status)
        until = settled.waiting.until
        delay = until - datetime.now(UTC) if until else _ENDLESS_WAIT
        return LegResult(
            settled.outcomes,
            waiting_step=next(step for step in leg.steps if step not in settled.outcomes),
            seconds=delay.total_seconds(),
        )

    @activity.defn(name="CloseRun")
    async def close(self, request: CloseRequest) -> str:
        id_ = UUID(request.id)
        ending = broken_in(request.step) if request.step else INTERRUPTIONS.get(request.reason)
        async with changing(self._backend) as change:
            run = await RUNS.get(change.sql, id_)
            return await closing.conclude(change, run, ending)
