"""Advances the queues of shares, in case a process stopped just before it would have."""

from stepwell.core.together import each_of
from stepwell.resources.backend import Backend
from stepwell.resources.executions import queue_store
from stepwell.resources.executions.starting import advance_queue
from stepwell.resources.executions.store import DELIVERIES, EVENTS, JOBS, RUNS


async def advance_queues(backend: Backend) -> None:
    async with backend.db.connection() as sql:
        queues = [
            (kind, key)
            for kind in (RUNS, JOBS, DELIVERIES, EVENTS)
            for key in await queue_store.shares_with_a_queue(sql, kind)
        ]
    await each_of((advance_queue(backend, kind, key) for kind, key in queues), at_once=1)
