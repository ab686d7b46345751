"""The activities of jobs."""

from dataclasses import replace
from uuid import UUID

from temporalio import activity

from stepwell.activities.endings import INTERRUPTIONS
from stepwell.activities.messages import CloseRequest, ExecutionState, Readiness
from stepwell.activities.opening import find_or_accept
from stepwell.activities.supervision import heartbeating
from stepwell.effects.attempts import JobRunner
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.executions.rows import JobRow
from stepwell.resources.executions.starting import details_of, labels_of
from stepwell.resources.executions.store import JOBS
from stepwell.resources.jobs import accepting, store, transitions
from stepwell.resources.jobs.views import wait_reason

_LEFT_TO_WORKERS = ("dispatch", "share")


class JobActivities:
    def __init__(self, backend: Backend, services: WorkerServices) -> None:
        self._backend = backend
        self._runner = JobRunner(backend, services)

    @activity.defn(name="OpenJob")
    async def open(self, arguments: str, first_run_id: str) -> ExecutionState:
        job = await find_or_accept(
            self._backend, JOBS, "template", accepting.start, arguments, first_run_id
        )
        return await self._state_of(job)

    @activity.defn(name="BeginJob")
    async def begin(self, job_id: str) -> ExecutionState:
        """Open a job that was ready when it was accepted, and run it right here if it is brief."""
        async with self._backend.db.connection() as sql:
            job = await JOBS.get(sql, UUID(job_id))
        state = await self._state_of(job)
        if wait_reason(job) in _LEFT_TO_WORKERS:
            status = await heartbeating(self._runner.run_if_brief(job))
            return replace(state, status=status or state.status)
        return state

    async def _state_of(self, job: JobRow) -> ExecutionState:
        id_, details = str(job.id), details_of(self._backend, JOBS, job)
        is_ready = wait_reason(job) in _LEFT_TO_WORKERS and not (job.start_by or job.wake_wanted_at)
        readiness = Readiness(job.status) if is_ready else await self.check(id_)
        return ExecutionState(id_, job.status, labels_of(job), details, turn=readiness)

    @activity.defn(name="CheckJob")
    async def check(self, job_id: str) -> Readiness:
        async with changing(self._backend) as change:
            job = await transitions.review(change, UUID(job_id))
            await store.mark_awake(change.sql, job.id)
        reason = wait_reason(job)
        if reason is None or reason in _LEFT_TO_WORKERS:
            return Readiness(job.status)
        until = job.start_by if reason == "concurrency" else job.scheduled_for
        return Readiness(job.status, reason, (until - job.now).total_seconds() if until else None)

    @activity.defn(name="RunComponent")
    async def run(self, job_id: str) -> str:
        return await heartbeating(self._runner.run(UUID(job_id), activity.info().task_queue))

    @activity.defn(name="CloseJob")
    async def close(self, request: CloseRequest) -> str:
        async with changing(self._backend) as change:
            await transitions.stop(change, UUID(request.id), *INTERRUPTIONS[request.reason])
            return (await JOBS.get(change.sql, UUID(request.id))).status
