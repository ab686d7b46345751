"""Running one job's component, once."""

import asyncio
import math
import time
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from stepwell.adapters.sandbox.program import Program
from stepwell.adapters.temporal import JOB_QUEUE
from stepwell.core.cause import Cause
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import ClaimLost, ErrorInfo, Failure, Unavailable
from stepwell.core.interpreter.progress import Counts, reporting_progress
from stepwell.core.status import Status
from stepwell.core.together import alongside
from stepwell.core.view import timestamp
from stepwell.effects.actor import Actor
from stepwell.effects.code_api import CodeApi, user_fields
from stepwell.effects.code_api.offloading import lost_as_failure
from stepwell.effects.packages import packages_for
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.executions.lease import Lease
from stepwell.resources.executions.observing import note_start, working_on
from stepwell.resources.executions.rows import JobRow
from stepwell.resources.executions.starting import advance_now
from stepwell.resources.executions.store import JOBS
from stepwell.resources.jobs import store, transitions
from stepwell.resources.jobs.preparing import Prepared, prepare
from stepwell.resources.jobs.recording import JobRecorder
from stepwell.resources.jobs.transitions import Ending
from stepwell.resources.payloads import store as payloads

_BROKEN = transitions.failed("internal_error", "Stepwell failed. See the worker's log.")
_SHUT_DOWN = transitions.failed(
    "worker_lost", "The worker was shut down while the job was running."
)
_BRIEF_SECONDS = 2
"""Jobs that take less than this are worth running in a local activity."""
_DEFAULT_TIMEOUT = JobTemplate.model_fields["timeout"].default
_PATIENCE = 2
"""The seconds for which a brief job waits for a slot here, before other workers are offered it."""
_FADING = 0.9
"""The weight that a template's long job keeps with each job that follows it."""


class JobRunner:
    """Runs a worker's jobs, and learns which templates' jobs are brief."""

    def __init__(self, backend: Backend, services: WorkerServices) -> None:
        self._backend = backend
        self._services = services
        self._longest: dict[UUID, float] = {}
        """The seconds that the longest of each template's recent jobs took here."""

    async def run(self, job_id: UUID, task_queue: str) -> Status:
        """Run the job and return its final status.

        Raises OverShare, or ClaimLost while another worker has it.
        """
        async with self._backend.db.connection() as sql:
            job = await JOBS.get(sql, job_id)
        if job.status == Status.PENDING and (status := await self._attempt(job, task_queue)):
            return status
        async with changing(self._backend) as change:
            status = (await transitions.review(change, job_id)).status
        if not status.is_terminal:
            raise ClaimLost
        return status

    async def run_if_brief(self, job: JobRow) -> Status | None:
        """Run a ready job that is likely to be brief and soon has a slot, or else return None."""
        if self._longest.get(job.definition_id, math.inf) >= _BRIEF_SECONDS:
            return None
        try:
            async with asyncio.timeout(_PATIENCE):
                await self._services.slots.pools[JOB_QUEUE].wait_for_room(job.share)
        except TimeoutError:
            return None
        return None if self._services.drain.has_begun else await self._attempt(job, JOB_QUEUE)

    async def _attempt(self, job: JobRow, task_queue: str) -> Status | None:
        async with self._services.slots.hold(task_queue, job.share, JOBS, job.id):
            attempt, began = _Attempt(self._backend, self._services, job), time.monotonic()
            with working_on(JOBS, job):
                status = await attempt.run()
        earlier = self._longest.pop(job.definition_id, 0)
        # A local activity adds to its workflow's history every 8 s, so it must not last for hours.
        if attempt.timeout <= _DEFAULT_TIMEOUT:
            self._longest[job.definition_id] = max(time.monotonic() - began, earlier * _FADING)
        return status


class _Attempt:
    """The work of one worker on one job: preparing, claiming, running and ending it."""

    def __init__(self, backend: Backend, services: WorkerServices, job: JobRow) -> None:
        self._backend = backend
        self._services = services
        self._job = job
        self._id = job.id
        self._recorder = JobRecorder(backend, job)
        self._requested: Ending | None = None
        self.timeout = math.inf
        """The seconds that the job may take, once it has been prepared."""

    async def run(self) -> Status | None:
        """Return the job's final status, or None if it was not this attempt's to end."""
        try:
            prepared, packages = await self._prepare()
        except Failure as failure:
            return await self._end(self._ending_for(failure), None)
        self.timeout = prepared.timeout
        ttl = self._job.bucket_ttl if self._job.bucket else None
        lease = Lease(ttl or self._backend.settings.lease_seconds, self._heartbeat)
        self._recorder.hides_result = prepared.template.options.hide_response
        async with self._backend.db.connection() as sql:
            claim = await store.claim_if_ready(
                sql,
                self._id,
                lease.token,
                lease.seconds,
                prepared.executor.id,
                prepared.version,
                self._recorder.hides_result,
            )
        if not claim:
            return None
        note_start(JOBS, self._job)
        ending = _SHUT_DOWN
        try:
            if claim.has_made_room:
                await lease.hold(advance_now(self._backend, JOBS, self._job.share))
            await lease.hold(
                alongside(self._execute(prepared, packages, lease), self._recorder.stream_log())
            )
            ending = Ending(Status.FINISHED)
        except Failure as failure:
            ending = self._ending_for(
                failure, expires=not prepared.template.options.retry.on_timeout
            )
        except (ClaimLost, Unavailable):
            ending = self._requested or transitions.lost(self._job)
        except Exception:
            ending = _BROKEN
            raise
        finally:
            status = await lease.retry_while_held(lambda: self._end(ending, lease))
        if status is Status.FINISHED and not packages:
            self._services.cpython.prepare(prepared.memory)
        return status

    async def _prepare(self) -> tuple[Prepared, Path | None]:
        """Get ready before the claim, so that a crash in here uses up no attempt."""
        async with self._backend.db.connection() as sql:
            prepared = await prepare(sql, self._job)
        with lost_as_failure():
            await self._recorder.begin(prepared)
        return prepared, await packages_for(
            self._backend, self._services.packages, prepared.version.source
        )

    async def _heartbeat(self, lease: Lease) -> bool:
        async with self._backend.db.connection() as sql:
            row = await store.heartbeat(
                sql, self._id, lease.token, lease.seconds, self._recorder.progress
            )
        self._requested = transitions.requested_ending(row.stop_request if row else None)
        return row is not None and not self._requested

    async def _execute(self, prepared: Prepared, packages: Path | None, lease: Lease) -> None:
        job, recorder = self._job, self._recorder
        cause = Cause("job", self._id, job.depth + 1)
        actor = Actor(
            self._backend,
            self._services,
            prepared.executor.id,
            cause,
            recorder.masker,
            job.root_id,
            recorder.note_secret,
        )
        about = {
            "id": str(self._id),
            "root_id": str(job.root_id),
            "attempt": job.attempt,
            "origin": job.cause_type,
            "cause_id": job.cause_id and str(job.cause_id),
            "nominal_time": timestamp(job.nominal_time),
        }
        api = CodeApi(
            actor,
            lease,
            job.definition_id,
            job.root_id,
            recorder.load_input,
            actor.secret,
            recorder.report,
            recorder.log.warn,
            prepared.template_input,
        )
        program = Program(
            source=prepared.version.source,
            context={"user": user_fields(prepared.executor), "job": about},
            handler=api,
            log=recorder.log,
            timeout=prepared.timeout,
            memory_mib=prepared.memory,
            lease_ends=lease.ends,
            packages=packages,
            offloading=api.offloading,
        )
        await lease.confirm()
        with reporting_progress("job", self._progress):
            result = await self._services.cpython.run(program)
        with lost_as_failure():
            await recorder.keep_result(result)

    def _progress(self) -> Counts:
        """Return the job's percentage, without its message, which is user data."""
        return {"percent": (self._recorder.progress or {}).get("percent")}

    def _ending_for(self, failure: Failure, *, expires: bool = True) -> Ending:
        statuses = {
            "timeout": Status.EXPIRED if expires else Status.ERROR,
            "stopped": Status.CANCELLED,
        }
        error = ErrorInfo(failure.code, self._recorder.masker.brief(str(failure)))
        return Ending(statuses.get(failure.code, Status.ERROR), error, failure.is_permanent)

    async def _end(self, ending: Ending, lease: Lease | None) -> Status | None:
        result = await self._recorder.close()
        async with changing(self._backend) as change:
            job = await transitions.locked(change, self._id)
            if job.finished_at or job.token != (lease and lease.token):
                return None
            await payloads.insert(change.sql, self._id, [result] if result else [])
            result_id = result.id if result else None
            await transitions.end(change, job, replace(ending, result_id=result_id))
        return ending.status
