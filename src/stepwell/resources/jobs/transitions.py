"""Moves a job from state to state, along with what must follow in the same transaction."""

from dataclasses import dataclass, replace
from uuid import UUID, uuid4

from stepwell.core.cause import Cause
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import ErrorInfo
from stepwell.core.events import PlatformEvent
from stepwell.core.status import Status
from stepwell.resources.change import Change
from stepwell.resources.definitions import store as definitions
from stepwell.resources.events.publishing import announce
from stepwell.resources.executions import bucket_store, buckets, chains
from stepwell.resources.executions.observing import note_end, working_on
from stepwell.resources.executions.rows import JobRow, StopRequest
from stepwell.resources.executions.starting import advance_later, console_url, dispatch
from stepwell.resources.executions.store import JOBS
from stepwell.resources.executions.waking import wake_job
from stepwell.resources.jobs import hidden_store, store
from stepwell.resources.notifications.queueing import notify
from stepwell.resources.waits import children


@dataclass(frozen=True)
class Ending:
    status: Status
    error: ErrorInfo | None = None
    is_permanent: bool = False
    """Whether the failure is one that no retry could help."""
    result_id: UUID | None = None
    is_measured: bool = True
    """Whether the job's worker saw it end, so that its processing time is exact."""


def failed(code: str, message: str, status: Status = Status.ERROR) -> Ending:
    return Ending(status, ErrorInfo(code, message))


def lost(job: JobRow) -> Ending:
    """Return how a job ends when its lease has run out."""
    if job.bucket:
        ending = failed(
            "lease_lost", f"The job's worker was silent for its ttl of {job.bucket_ttl:g} s."
        )
    else:
        ending = failed("worker_lost", "The worker stopped while the job was running.")
    return replace(requested_ending(job.stop_request) or ending, is_measured=False)


async def locked(change: Change, id_: UUID) -> JobRow:
    """Lock the job and its bucket until this change ends, and return the job."""
    if not await store.lock_if_in_no_bucket(change.sql, id_):
        if bucket := await store.bucket_of(change.sql, id_):
            await bucket_store.lock(change.sql, bucket)
        await store.lock(change.sql, id_)
    return await JOBS.get(change.sql, id_)


async def end(change: Change, job: JobRow, ending: Ending) -> None:
    """Close a locked job, retry it if it should be, tell of a failure and pass its slot on."""
    sql, id_ = change.sql, job.id
    ended = await store.end_if_open(
        sql, id_, ending.status, ending.error, ending.result_id, is_measured=ending.is_measured
    )
    if ended is None:
        return
    if job.status == Status.PENDING:
        wake_job(change, job.workflow_id)
        advance_later(change, JOBS, job.share)
    may_retry = ending.status is Status.ERROR and not ending.is_permanent and not job.stop_request
    child_id = await _retry(change, job) if may_retry else None
    if job.hide_request:
        await hidden_store.release(sql, id_, child_id)
    await buckets.fill(change, job)
    note_end(change, JOBS, job, ending.status, ending.error)
    await children.report_end(change, job, child_id)
    with working_on(JOBS, job):
        await _announce_end(change, job, ending, child_id)
    if ending.status is Status.FINISHED and ended.has_handler_incident:
        await chains.resolve_handler(change, job)


async def _announce_end(change: Change, job: JobRow, ending: Ending, child_id: UUID | None) -> None:
    message = {
        "jobId": str(job.id),
        "template": job.subject,
        "status": ending.status,
        "errorCode": ending.error and ending.error.code,
        "attempt": job.attempt,
        "rootId": str(job.root_id),
        "retryId": child_id and str(child_id),
    }
    has_failed = ending.status in (Status.ERROR, Status.EXPIRED)
    if has_failed:
        message["url"] = console_url(change.backend, JOBS, job.id)
    cause = Cause("job", job.id, job.depth + 1, chain=chains.chain_of(job))
    await announce(
        change, PlatformEvent(f"JOB_{ending.status}"), cause, message, "jobId", "template"
    )
    if has_failed and chains.is_beyond_handlers(job):
        reason = ending.error.message if ending.error else ""
        await chains.report_handler(change, job, JOBS.noun, reason)
    elif has_failed:
        await notify(change, job_id=job.id, is_final=child_id is None)


async def _retry(change: Change, job: JobRow) -> UUID | None:
    template = (await definitions.get(change.sql, job.definition_id)).read_as(JobTemplate)
    policy = template.options.retry
    if (delay := policy.delay_after(job.attempt)) is None:
        return None
    child_id = uuid4()
    await store.insert_retry(
        change.sql, job.id, child_id, delay, keeps_bucket=not policy.bypass_concurrency
    )
    dispatch(change, JOBS, await JOBS.get(change.sql, child_id))
    return child_id


async def stop(change: Change, id_: UUID, status: Status, error: ErrorInfo | None) -> bool:
    """Stop a job, and return whether that changed anything.

    A running job is only asked to stop. Its worker ends it once its processes are gone, so its
    slot is never free while its code still runs.
    """
    job = await locked(change, id_)
    if job.status != Status.PENDING:
        return await store.request_stop(change.sql, id_, StopRequest(status, error))
    await end(change, job, Ending(status, error))
    return True


async def review(change: Change, id_: UUID) -> JobRow:
    """Do whatever time alone has made due, and return the job as it then is."""
    job = await locked(change, id_)
    if job.status == Status.PROCESSING and job.lease_until and job.lease_until <= job.now:
        await end(change, job, lost(job))
    elif job.status == Status.PENDING and job.start_by and job.start_by <= job.now:
        await end(
            change,
            job,
            failed("start_missed", 'The job did not start by its "startBy".', Status.EXPIRED),
        )
    elif job.lacks_slot:
        if id_ not in await buckets.fill(change, job):
            # Return the row from before the grant. Read again, it could be due yet unconsidered.
            return job
    else:
        return job
    return await JOBS.get(change.sql, id_)


def requested_ending(request: StopRequest | None) -> Ending | None:
    return Ending(request.status, request.error) if request else None
