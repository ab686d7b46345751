"""How a run ends, and what must follow in the same transaction."""

from uuid import UUID

import asyncpg

from stepwell.core.access import Kind
from stepwell.core.cause import Cause
from stepwell.core.events import PlatformEvent
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db.database import Sql
from stepwell.resources.backlog import store as backlog
from stepwell.resources.change import Change
from stepwell.resources.events.publishing import announce
from stepwell.resources.executions import buckets, chains
from stepwell.resources.executions.observing import note_end, working_on
from stepwell.resources.executions.starting import page_of
from stepwell.resources.executions.store import RUNS
from stepwell.resources.executions.waking import wake_run
from stepwell.resources.notifications.queueing import notify
from stepwell.resources.runs import step_store, store
from stepwell.resources.waits import children


async def verdict(sql: Sql, id_: UUID) -> tuple[Status, Json]:
    """How a run ends once all of its steps have settled."""
    if failed := await step_store.first_failed_step(sql, id_):
        message = f'Step "{failed["step_id"]}" failed: {failed["error"]["message"]}'
        return Status.ERROR, {"code": "step_failed", "message": message}
    return Status.FINISHED, None


async def conclude(change: Change, run: asyncpg.Record, status: Status, error: Json) -> Status:
    """The run's final status, which may be one that it had already."""
    if await close(change, run, status, error):
        return status
    return Status((await RUNS.get(change.sql, run["id"]))["status"])


async def close(change: Change, run: asyncpg.Record, status: Status, error: Json) -> bool:
    """Whether this closed it. Steps in flight lose their claims, and so stop."""
    sql, id_ = change.sql, run["id"]
    if run["bucket"]:
        await buckets.lock(sql, run["bucket"])
    if not await store.end_if_open(sql, id_, status, error):
        return False
    if status is not Status.FINISHED:
        await step_store.cancel_steps_under(sql, id_, "")
        await children.call_off(change, id_)
    await backlog.release(sql, id_)
    if run["bucket"]:
        await buckets.fill(change, run)
    note_end(change, RUNS, run, status, error)
    await children.report_end(change, run)
    if status in (Status.ERROR, Status.EXPIRED):
        with working_on(RUNS, run):
            await _tell_of_failure(change, run, error)
    elif status is Status.FINISHED:
        await chains.resolve_handler(change, run)
    return True


async def stop(change: Change, id_: UUID, status: Status, error: Json = None) -> bool:
    """Close a run from outside its workflow, which may be asleep."""
    if is_closed := await close(change, await RUNS.get(change.sql, id_), status, error):
        await wake_run(change, id_)
    return is_closed


async def _tell_of_failure(change: Change, run: asyncpg.Record, error: Json) -> None:
    failed = await step_store.first_failed_step(change.sql, run["id"])
    message = {
        "runId": str(run["id"]),
        run["subject_kind"]: run["subject"],
        "step": failed and failed["step_id"],
        "errorCode": error["code"],
        "url": page_of(change.backend, RUNS, run["id"]),
    }
    cause = Cause("run", run["id"], run["depth"] + 1)
    await announce(change, PlatformEvent.RUN_ERROR, cause, message, "runId", run["subject_kind"])
    if chains.is_beyond_handlers(run):
        # Those who may read an agent may not read what others ask it.
        said = "" if run["subject_kind"] == Kind.AGENT else error["message"]
        await chains.report_handler(change, run, RUNS.noun, said)
    else:
        await notify(change, run_id=run["id"])
