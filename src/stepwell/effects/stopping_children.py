"""Passing a cancellation down."""

from uuid import UUID

from stepwell.core.errors import ErrorInfo
from stepwell.core.status import Status
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.jobs import transitions
from stepwell.resources.runs import closing
from stepwell.resources.waits import store


async def stop_child(backend: Backend, wait_id: UUID) -> float | None:
    """Cancel the run or job that a step has stopped waiting for.

    Return 0 if this must be done again, because a job's retry slipped in.
    """
    async with changing(backend) as change:
        wait = await store.find(change.sql, wait_id)
        if not wait or not wait.subject_id:
            return None
        message = f"Run {wait.run_id}, which started it, no longer waits for it."
        stop = closing.stop if wait.kind == "run" else transitions.stop
        error = ErrorInfo("parent_stopped", message)
        await stop(change, wait.subject_id, Status.CANCELLED, error)
        return None if await store.find(change.sql, wait_id) == wait else 0
