"""Telling a workflow that its row, or something that it waits for, has changed."""

from functools import partial
from uuid import UUID

from stepwell.resources.backend import Backend
from stepwell.resources.errands import store as errands
from stepwell.resources.errands.store import Errand
from stepwell.resources.executions.change import Change


def wake_job(change: Change, workflow_id: str) -> None:
    """The job's `wake_wanted_at` must be set too, in case the signal is lost."""
    change.followups.append(partial(change.backend.temporal.wake, workflow_id))


async def wake_run(change: Change, run_id: UUID) -> None:
    """The errand stays only if the signal is lost. Unlike a column, it needs no lock on the run."""
    backend, errand = change.backend, await Errand.WAKE_RUN.write(change.sql, run_id)

    async def signal() -> None:
        await signal_run(backend, run_id)
        async with backend.db.connection() as sql:
            await errands.finish(sql, errand)

    change.followups.append(signal)


async def signal_run(backend: Backend, run_id: UUID) -> None:
    async with backend.db.connection() as sql:
        workflow_id = await sql.fetchval("SELECT workflow_id FROM runs WHERE id = $1", run_id)
    if workflow_id:
        await backend.temporal.wake(workflow_id)
