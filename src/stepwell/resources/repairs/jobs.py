"""Repairs jobs that are overdue, or whose workflows missed a signal."""

from uuid import UUID

from stepwell.core.together import each_of
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.jobs import store, transitions
from stepwell.resources.repairs.rounds import BATCH, GRACE_SECONDS


async def end_overdue(backend: Backend) -> float | None:
    """End the jobs whose lease or `start_by` has passed.

    Returns the seconds until the next lease would lapse, if its job stayed silent.
    """
    async with backend.db.connection() as sql:
        ids = await store.overdue(sql)

    async def review(id_: UUID) -> None:
        async with changing(backend) as change:
            await transitions.review(change, id_)

    await each_of(map(review, ids), at_once=1)
    async with backend.db.connection() as sql:
        return await store.seconds_until_a_lease_lapses(sql)


async def resend_signals(backend: Backend) -> None:
    async def wake(job: store.UnwokenJob) -> None:
        await backend.temporal.wake(job.workflow_id)
        async with backend.db.connection() as sql:
            await store.mark_signalled(sql, job.id, job.wake_wanted_at)

    while True:
        async with backend.db.connection() as sql:
            jobs = await store.unwoken(sql, GRACE_SECONDS, BATCH)
        if not jobs:
            return
        await each_of(map(wake, jobs))
