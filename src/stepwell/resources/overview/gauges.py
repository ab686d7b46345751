"""The metrics that are read from PostgreSQL, and so are the same from every process."""

import asyncio
import time
from contextlib import suppress

from stepwell.adapters.telemetry import metrics
from stepwell.core.errors import Unavailable
from stepwell.core.incidents import IncidentCause
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.incidents import store as incidents
from stepwell.resources.overview import health_store
from stepwell.resources.repairs import store as repairs
from stepwell.resources.retention import size_store

_FRESH_SECONDS = 5


class Gauges:
    """The gauges of open work, incidents, repairs and history.

    Anyone may ask for metrics, so they are read at most once every few seconds.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._reading = asyncio.Lock()
        self._fresh_until = 0.0

    async def exposition(self) -> bytes:
        async with self._reading:
            if time.monotonic() >= self._fresh_until:
                for service, state in (await self._backend.states()).items():
                    metrics.SERVICE_UP.labels(service).set(state == "ok")
                with suppress(Unavailable):
                    async with self._backend.db.connection() as sql:
                        await _read(sql)
                        await _read_incidents_and_repairs(sql)
                        await _read_history(sql)
                self._fresh_until = time.monotonic() + _FRESH_SECONDS
        return metrics.exposition()


async def _read(sql: Sql) -> None:
    by_kind = {row.kind: row for row in await health_store.open_work(sql)}
    for kind in metrics.KINDS:
        row = by_kind.get(kind)
        metrics.OPEN.labels(kind, "PENDING").set(row.pending if row else 0)
        metrics.OPEN.labels(kind, "PROCESSING").set(row.processing if row else 0)
        metrics.OLDEST_DUE.labels(kind).set((row.oldest_due or 0) if row else 0)
    total = by_kind[None]
    metrics.FULL_BUCKETS.set(total.full_buckets)
    metrics.BUCKET_WAITERS.set(total.waiters)
    metrics.OLDEST_BUCKET_WAITER.set(total.oldest_waiter or 0)


async def _read_incidents_and_repairs(sql: Sql) -> None:
    counts = await incidents.open_counts(sql)
    for cause in IncidentCause:
        metrics.OPEN_INCIDENTS.labels(cause).set(counts.get(cause, 0))
    for name, moment in (await repairs.last_successes(sql)).items():
        metrics.REPAIR_SUCCESS.labels(name).set(moment)


async def _read_history(sql: Sql) -> None:
    metrics.HISTORY_DAYS.set((await definitions.policy(sql)).retention.history_days or 0)
    size = await size_store.latest(sql)
    metrics.HISTORY_BYTES.labels("postgres").set(size.database_bytes if size else 0)
    metrics.HISTORY_BYTES.labels("storage").set(size.file_bytes if size else 0)
    metrics.HISTORY_GROWTH.set(await size_store.daily_growth(sql, size) if size else 0)
