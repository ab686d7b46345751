"""Brings Temporal in line with a database that was restored from a backup.

Temporal may be empty, behind or ahead. None of that matters, since every workflow can start afresh
from its row. All of this can be repeated.
"""

from dataclasses import dataclass
from typing import Literal

from stepwell.adapters.restoring import Restoring
from stepwell.core.errors import ErrorInfo, SetupError
from stepwell.core.status import Status
from stepwell.core.together import together
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.deliveries import closing as deliveries
from stepwell.resources.errands.store import Errand
from stepwell.resources.executions.rows import ExecutionRow
from stepwell.resources.executions.starting import Stop, details_of, labels_of
from stepwell.resources.executions.store import DELIVERIES, JOBS, RUNS, AnyExecutions
from stepwell.resources.jobs import transitions
from stepwell.resources.recovery import store
from stepwell.resources.runs import closing

OpenWork = Literal["resume", "cancel"]

_STOPS: dict[AnyExecutions, Stop] = {
    RUNS: closing.stop,
    JOBS: transitions.stop,
    DELIVERIES: deliveries.close,
}
_CANCELLED = ErrorInfo("restored", "It was open in a backup that was restored.")


@dataclass(frozen=True)
class Recovery:
    open_work: int
    strays: int
    """The number of workflows and schedules that the database knew nothing of."""


async def recover(backend: Backend, open_work: OpenWork) -> Recovery:
    """Resume or cancel the open work, and remove what the database knows nothing of.

    Raises SetupError or Unavailable.
    """
    if open_work == "resume":
        await _require_keys(backend)
    await backend.temporal.register_search_attributes()
    temporal = Restoring(backend.temporal)
    if await temporal.has_worker():
        raise SetupError(
            f'A worker is running in the Temporal namespace "{backend.temporal.namespace}". '
            "Stop it first. To rehearse a restore, set TEMPORAL_NAMESPACE to another."
        )
    treat, found = _resume if open_work == "resume" else _cancel, 0
    for kind in _STOPS:
        last = 0
        while rows := await _open_after(backend, kind, last):
            await treat(backend, kind, rows)
            found, last = found + len(rows), rows[-1].seq
    async with backend.db.transaction() as sql:
        workflow_ids = await store.open_workflow_ids(sql, _STOPS)
        timers = await store.timer_ids(sql)
        if open_work == "cancel":
            await store.skip_missed_times(sql)
        await store.recheck_errands(sql)
        for id_ in timers:
            await Errand.SYNC_TIMER.write(sql, id_)
        await audit.record(sql, "(host)", "instance.recovered", "instance", openWork=open_work)
    strays = await temporal.end_executions_but(workflow_ids)
    strays += await temporal.delete_schedules_but(timers)
    return Recovery(found, strays)


async def _require_keys(backend: Backend) -> None:
    """Raise SetupError if an encryption key is missing, since resumed work would then fail."""
    async with backend.db.connection() as sql:
        used = await store.key_ids(sql)
    if lacking := used - {backend.keyring.current_id, *backend.keyring.retired_ids}:
        raise SetupError(
            f"The database is encrypted with key {', '.join(sorted(lacking))}, which is not here. "
            "Set STEPWELL_ENCRYPTION_KEYS to the backup's keys. If they are lost, choose `cancel`."
        )


async def _open_after(backend: Backend, kind: AnyExecutions, seq: int) -> list[ExecutionRow]:
    async with backend.db.connection() as sql:
        return await store.open_after(sql, kind, seq)


async def _resume(backend: Backend, kind: AnyExecutions, rows: list[ExecutionRow]) -> None:
    await together(
        Restoring(backend.temporal).start_afresh(
            kind.workflow_type,
            row.workflow_id,
            {"id": str(row.id)},
            labels_of(row),
            kind.task_queue,
            details_of(backend, kind, row),
        )
        for row in rows
        if not row.is_queued
    )


async def _cancel(backend: Backend, kind: AnyExecutions, rows: list[ExecutionRow]) -> None:
    for row in rows:
        async with changing(backend) as change:
            await _STOPS[kind](change, row.id, Status.CANCELLED, _CANCELLED)
