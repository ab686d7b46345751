"""Closes a run, along with what must follow in the same transaction."""

from uuid import UUID

from stepwell.core.access import Kind
from stepwell.core.cause import Cause
from stepwell.core.errors import ErrorInfo
from stepwell.core.events import PlatformEvent
from stepwell.core.status import Status
from stepwell.db.database import Sql
from stepwell.resources.backlog import store as backlog
from stepwell.resources.change import Change
from stepwell.resources.events.publishing import announce
from stepwell.resources.executions import bucket_store, buckets, chains
from stepwell.resources.executions.observing import note_end, working_on
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.executions.starting import advance_later, console_url
from stepwell.resources.executions.store import RUNS
from stepwell.resources.executions.waking import wake_run
from stepwell.resources.notifications.queueing import notify
from stepwell.resources.pacing import store as pacing
from stepwell.resources.runs import step_store, store
from stepwell.resources.waits import children

Ending = tuple[Status, ErrorInfo | None]
SUCCESS: Ending = Status.FINISHED, None


async def conclude(change: Change, run: RunRow, ending: Ending | None = None) -> Status:
    """Close a run for its workflow. With no ending, the records of its steps decide.

    Returns the run's final status, which may be one that it had already.
    """
    status, error = ending or await _verdict(change.sql, run.id)
    if await _close(change, run, status, error):
        return status
    return (await RUNS.get(change.sql, run.id)).status


async def _verdict(sql: Sql, id_: UUID) -> Ending:
    if failed := await step_store.first_failed_step(sql, id_):
        message = f'Step "{failed.step_id}" failed: {failed.error.message}'
        return Status.ERROR, ErrorInfo("step_failed", message)
    return SUCCESS


async def _close(change: Change, run: RunRow, status: Status, error: ErrorInfo | None) -> bool:
    """Close the run, and return whether it was open. Steps in flight lose their claims."""
    sql, id_ = change.sql, run.id
    if run.bucket:
        await bucket_store.lock(sql, run.bucket)
    if (ended := await store.end_if_open(sql, id_, status, error)) is None:
        return False
    if status is not Status.FINISHED:
        await step_store.cancel_steps_under(sql, id_, "")
        await children.call_off(change, id_)
        await pacing.leave_queues(sql, id_)
    # A step of a run that has not finished may have been taking items just as it ended.
    if ended.has_taken_items or status is not Status.FINISHED:
        await backlog.release(sql, id_)
    await buckets.fill(change, run)
    if status is not Status.FINISHED:  # It may never have begun, and so leave room for another.
        advance_later(change, RUNS, run.share)
    note_end(change, RUNS, run, status, error)
    await children.report_end(change, run)
    if status in (Status.ERROR, Status.EXPIRED):
        assert error, "a run that fails says why"
        with working_on(RUNS, run):
            await _announce_failure(change, run, error)
    elif status is Status.FINISHED and ended.has_handler_incident:
        await chains.resolve_handler(change, run)
    return True


async def stop(change: Change, id_: UUID, status: Status, error: ErrorInfo | None = None) -> bool:
    """Close a run from outside its workflow, which may be asleep."""
    if is_closed := await _close(change, await RUNS.get(change.sql, id_), status, error):
        await wake_run(change, id_)
    return is_closed


async def _announce_failure(change: Change, run: RunRow, error: ErrorInfo) -> None:
    failed = await step_store.first_failed_step(change.sql, run.id)
    message = {
        "runId": str(run.id),
        run.subject_kind.value: run.subject,
        "step": failed and failed.step_id,
        "errorCode": error.code,
        "url": console_url(change.backend, RUNS, run.id),
    }
    cause = Cause("run", run.id, run.depth + 1)
    await announce(change, PlatformEvent.RUN_ERROR, cause, message, "runId", run.subject_kind.value)
    if chains.is_beyond_handlers(run):
        # Those who may read an agent may not read what others ask it.
        said = "" if run.subject_kind == Kind.AGENT else error.message
        await chains.report_handler(change, run, RUNS.noun, said)
    else:
        await notify(change, run_id=run.id)
