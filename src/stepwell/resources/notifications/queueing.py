"""Each notice has a workflow of its own, so that its retries never touch the job."""

from functools import partial
from uuid import UUID

from stepwell.adapters.temporal import Labels
from stepwell.core.together import together
from stepwell.resources.backend import Backend
from stepwell.resources.executions.change import Change
from stepwell.resources.executions.reconciler import BATCH, GRACE_SECONDS
from stepwell.resources.notifications import store


async def queue_failure(change: Change, job_id: UUID, *, is_final: bool) -> None:
    backend = change.backend
    for id_ in await store.queue(
        change.sql, job_id, backend.settings.digest_seconds, is_final=is_final
    ):
        change.followups.append(partial(_start, backend, id_))


async def start_late(backend: Backend) -> None:
    """For the reconciler: a notice's row is there until it has been sent or given up."""
    async with backend.db.connection() as sql:
        ids = await store.late(sql, GRACE_SECONDS, 4 * BATCH)
    await together(_start(backend, id_) for id_ in ids)


async def _start(backend: Backend, id_: UUID) -> None:
    labels = Labels("notice", "job", str(id_))
    await backend.temporal.start_once(
        "Notice", f"notice-{id_}", str(id_), labels, again_if_unfinished=True
    )
