"""Repairs that only jobs need."""

from stepwell.core.together import together
from stepwell.resources.backend import Backend
from stepwell.resources.executions.change import changing
from stepwell.resources.executions.reconciler import BATCH, GRACE_SECONDS
from stepwell.resources.jobs import store, transitions


async def end_overdue(backend: Backend) -> float | None:
    """Returns the seconds until the next lease would lapse, if its job stayed silent."""
    async with backend.db.connection() as sql:
        ids = await store.overdue(sql)
    for id_ in ids:
        async with changing(backend) as change:
            await transitions.review(change, id_)
    async with backend.db.connection() as sql:
        return await store.seconds_until_a_lease_lapses(sql)


async def resend_signals(backend: Backend) -> None:
    while True:
        async with backend.db.connection() as sql:
            jobs = await store.unwoken(sql, GRACE_SECONDS, BATCH)
        if not jobs:
            return
        await together(backend.temporal.wake(job["workflow_id"]) for job in jobs)
        async with backend.db.connection() as sql:
            for job in jobs:
                await store.mark_signalled(sql, job["id"], job["wake_wanted_at"])
