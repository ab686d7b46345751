"""Telling a workflow that its row, or something that it waits for, has changed."""

from functools import partial
from uuid import UUID, uuid5

from stepwell.resources.backend import Backend
from stepwell.resources.change import Change
from stepwell.resources.errands import store as errands
from stepwell.resources.errands.store import Errand


def wake_job(change: Change, workflow_id: str) -> None:
    """The job's `wake_wanted_at` must be set too, in case the signal is lost."""
    change.followups.append(partial(change.backend.temporal.wake, workflow_id))


async def wake_run(change: Change, run_id: UUID, address: str = "") -> None:
    """For the top-level step that holds this address, or with none for all.

    The errand stays only if the signal is lost. Unlike a column, it needs no lock on the run.
    """
    backend, step = change.backend, address.partition("/")[0]
    errand = await Errand.WAKE_RUN.write(
        change.sql, uuid5(run_id, step), argument=[str(run_id), step]
    )

    async def signal() -> None:
        await signal_run(backend, str(run_id), step)
        async with backend.db.connection() as sql:
            await errands.finish(sql, errand)

    change.followups.append(signal)


async def signal_run(backend: Backend, run_id: str, step: str) -> None:
    async with backend.db.connection() as sql:
        workflow_id = await sql.fetchval("SELECT workflow_id FROM runs WHERE id = $1", run_id)
    if workflow_id:
        await backend.temporal.wake(workflow_id, step)
