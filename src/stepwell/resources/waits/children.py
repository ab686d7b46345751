"""Wakes a step when the run or job that it waits for ends, and stops those it has given up."""

from uuid import UUID

from stepwell.resources.change import Change
from stepwell.resources.errands.store import Errand
from stepwell.resources.executions.rows import ExecutionRow
from stepwell.resources.executions.waking import wake_run
from stepwell.resources.waits import store


async def report_end(change: Change, child: ExecutionRow, retry_id: UUID | None = None) -> None:
    """Wake the step that waits for this child, or let it wait for the job's automatic retry."""
    if child.cause_type not in ("run", "retry"):
        return
    if retry_id:
        await store.follow_retry(change.sql, child.id, retry_id)
    elif wait := await store.end_for(change.sql, child.id):
        await wake_run(change, wait.run_id, wait.address)


async def call_off(change: Change, run_id: UUID, address: str = "") -> None:
    """End the waits at or inside an address, and have the runs and jobs behind them stopped.

    Each child is stopped in a change of its own, so locks are only ever taken upwards.
    """
    for wait in await store.end_under(change.sql, run_id, address):
        if wait.kind in ("run", "job"):
            await Errand.STOP_CHILD.send(change, wait.id)
