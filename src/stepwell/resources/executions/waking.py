"""Tells a workflow that its row, or something that it waits for, has changed."""

from functools import partial
from uuid import UUID, uuid5

from stepwell.resources.backend import Backend
from stepwell.resources.change import Change
from stepwell.resources.errands import store as errands
from stepwell.resources.errands.store import Errand
from stepwell.resources.executions.store import RUNS


def wake_job(change: Change, workflow_id: str) -> None:
    """Signal a job after the commit. Set its `wake_wanted_at` too, in case that is lost."""
    change.followups.append(partial(change.backend.temporal.wake, workflow_id))


async def wake_run(change: Change, run_id: UUID, address: str = "") -> None:
    """Wake the top-level step that holds this address or, with no address, every step.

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
        workflow_id = await RUNS.workflow_id_of(sql, UUID(run_id))
    if workflow_id:
        await backend.temporal.wake(workflow_id, step)
