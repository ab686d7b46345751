"""The actions that operators take on jobs.

Each returns the id of the job to show, and can safely be repeated.
"""

from collections.abc import Awaitable, Callable
from typing import Literal
from uuid import UUID

from stepwell.core.access import Action, Principal
from stepwell.core.cause import MANUAL_RETRY, REQUEST_CAUSE
from stepwell.core.errors import Conflict, Invalid
from stepwell.core.jsonvalue import Json, decoded, encode
from stepwell.core.masking import Masker
from stepwell.core.status import Status
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.executions import reading
from stepwell.resources.executions.rows import JobRow
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import JOBS
from stepwell.resources.executions.waking import wake_job
from stepwell.resources.jobs import accepting, store, transitions
from stepwell.resources.payloads.passing_on import to_pass_on
from stepwell.resources.payloads.vault import Vault


async def retry(backend: Backend, caller: Principal, id_: UUID, input_: Json = None) -> UUID:
    """Make a new attempt. A job has one retry at a time, so a double click makes one."""
    async with changing(backend) as change:
        await store.lock_for_retry(change.sql, id_)
        job = await reading.authorized(change.sql, JOBS, caller, Action.RUN, id_)
        if job.status not in (Status.ERROR, Status.EXPIRED):
            raise Conflict("Only a job that has ended as ERROR or EXPIRED can be retried.")
        child = await JOBS.get(change.sql, job.child_id) if job.child_id else None
        if child and child.status != Status.CANCELLED:
            if child.cause_type != MANUAL_RETRY:
                raise Conflict(
                    f"The job was retried automatically, as job {child.id}. Act on that one."
                )
            if (
                input_ is not None
                and not child.hide_request
                and not _is_same(input_, await _input_of(change, child, Masker()))
            ):
                raise Conflict(f"The job was retried with another input, as job {child.id}.")
            return child.id
        masker = Masker()
        if input_ is None:
            input_ = await _input_of(change, job, masker)
        cause = REQUEST_CAUSE.get().retrying(id_, job.depth)
        request = Start(caller, cause, input_, masker=masker, is_by_hand=True)
        child = await accepting.accept(change, job.subject, request, parent=job)
        await _audit(change, caller, "retried", id_)
        return child.id


def _is_same(one: Json, other: Json) -> bool:
    return encode(one) == encode(other) or bool(decoded(one) == decoded(other))


async def _input_of(change: Change, job: JobRow, masker: Masker) -> Json:
    if job.hide_request:
        raise Invalid(
            'The job\'s input was hidden, and is no longer kept. Give it again as "input".'
        )
    vault = Vault(job.id, change.backend, masker)
    return await to_pass_on(vault, change.sql, job.input_id)


async def run_now(backend: Backend, caller: Principal, id_: UUID) -> UUID:
    """Make a scheduled job due at once. It still waits for a slot in its bucket."""
    async with changing(backend) as change:
        job = await reading.authorized(change.sql, JOBS, caller, Action.RUN, id_)
        if await store.make_due(change.sql, id_):
            wake_job(change, job.workflow_id)
            await _audit(change, caller, "dispatched", id_)
        elif job.status != Status.PENDING:
            raise Conflict(f"The job is no longer waiting: it is {job.status}.")
    return id_


async def cancel(backend: Backend, caller: Principal, id_: UUID) -> UUID:
    """Cancel a job or, if it has failed, its retry that is waiting or running."""
    while True:
        async with changing(backend) as change:
            job = await reading.authorized(change.sql, JOBS, caller, Action.RUN, id_)
            target = (
                await store.last_in_lineage(change.sql, job.root_id)
                if job.status == Status.ERROR
                else id_
            )
            if await transitions.stop(change, target, Status.CANCELLED, None):
                await _audit(change, caller, "cancelled", target)
                return target
            job = await JOBS.get(change.sql, target)
            if job.status in (Status.CANCELLED, Status.PROCESSING):
                return target
            # Otherwise it may have failed just now, and left a retry.
            if job.status != Status.ERROR or not job.child_id:
                raise Conflict(f"The job has ended already, as {job.status}.")


async def delete(backend: Backend, caller: Principal, id_: UUID) -> UUID:
    """Take a job out of lists. One that is waiting or running goes on."""
    return await _set_deleted(backend, caller, id_, is_deleted=True)


async def restore(backend: Backend, caller: Principal, id_: UUID) -> UUID:
    return await _set_deleted(backend, caller, id_, is_deleted=False)


async def _set_deleted(backend: Backend, caller: Principal, id_: UUID, *, is_deleted: bool) -> UUID:
    async with changing(backend) as change:
        await reading.authorized(change.sql, JOBS, caller, Action.WRITE, id_)
        if await store.set_deleted(change.sql, id_, is_deleted):
            await _audit(change, caller, "deleted" if is_deleted else "restored", id_)
    return id_


async def _audit(change: Change, caller: Principal, done: str, id_: UUID) -> None:
    await audit.record(change.sql, caller.name, f"job.{done}", f"job/{id_}")


ActionName = Literal["retry", "run-now", "cancel", "delete", "restore"]
ACTIONS: dict[ActionName, Callable[[Backend, Principal, UUID], Awaitable[UUID]]] = {
    "retry": retry,
    "run-now": run_now,
    "cancel": cancel,
    "delete": delete,
    "restore": restore,
}
