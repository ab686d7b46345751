"""Starts the errands that are late, and may have no workflow."""

from stepwell.core.together import each_of
from stepwell.resources.backend import Backend
from stepwell.resources.errands import store
from stepwell.resources.errands.store import ErrandToStart
from stepwell.resources.repairs.rounds import BATCH, GRACE_SECONDS


async def start_late(backend: Backend) -> None:
    async def start(errand: ErrandToStart) -> None:
        await store.start_workflow(backend, errand)
        async with backend.db.connection() as sql:
            await store.mark_checked(sql, errand.id)

    while True:
        async with backend.db.connection() as sql:
            errands = await store.late(sql, GRACE_SECONDS, BATCH)
        if not errands:
            return
        await each_of(map(start, errands))
