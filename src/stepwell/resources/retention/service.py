"""Removes old records, a batch at a time.

Each batch is a transaction on a connection of its own. What is gone is the only progress there is,
so a purge that was interrupted simply starts again.
"""

from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import datetime
from uuid import UUID

import structlog

from stepwell.core.definitions.instance_policy import Retention
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.drops import store as drops
from stepwell.resources.errands.store import Errand
from stepwell.resources.pacing import store as pacing
from stepwell.resources.retention import store
from stepwell.resources.retention.store import Candidate, Table
from stepwell.resources.tombstones import store as tombstones

log = structlog.get_logger()

_DAY = 86400
_SECONDS_BETWEEN_PURGES = 3600
_THE_INSTANCE = UUID(int=0)


async def purge_history(backend: Backend, older_than: float) -> None:
    async for _ in _purging(backend, store.HISTORY, older_than):
        pass


async def forget_expired(backend: Backend) -> None:
    """Remove some of what is kept only for a fixed time, whatever the policy says."""
    async with backend.db.connection() as sql:
        await tombstones.forget_old(sql)
        await drops.forget_old_arrivals(sql)
        await pacing.forget_old(sql)


async def follow_policy(backend: Backend) -> None:
    """Send the errand for a retention that is new, or has changed."""
    if (retention := await _retention(backend)) == Retention():
        return
    async with changing(backend) as change:
        if await store.retention_being_applied(change.sql) != (wanted := retention.model_dump()):
            await Errand.APPLY_RETENTION.send(change, _THE_INSTANCE, argument=wanted)


async def apply_retention(backend: Backend) -> float | None:
    """Purge what the instance's policy does not keep. Returns the seconds until the next time."""
    retention = await _retention(backend)
    for tables, days in (
        (store.HISTORY, retention.history_days),
        (store.LEDGERS, retention.audit_days),
    ):
        if days is None:
            continue
        async for _ in _purging(backend, tables, days * _DAY):
            if await _retention(backend) != retention:  # A mistake can be taken back at once.
                return 0
    return None if retention == Retention() else _SECONDS_BETWEEN_PURGES


async def _retention(backend: Backend) -> Retention:
    async with backend.db.connection() as sql:
        return (await definitions.policy(sql)).retention


async def _purging(
    backend: Backend, tables: Sequence[Table], older_than: float
) -> AsyncIterator[None]:
    """Purge these tables, and yield before each batch so that the caller can stop."""
    async with backend.db.connection() as sql:
        before = await store.time_ago(sql, older_than)
    for table in tables:
        removed = 0
        async for batch in _batches(backend, table, before):
            yield
            async with backend.db.transaction() as sql:
                removed += await table.remove(sql, before, batch)
        if removed:
            log.info("Old records were purged", table=table.name, rows=removed)


async def _batches(
    backend: Backend, table: Table, before: datetime
) -> AsyncIterator[list[Candidate]]:
    last = None
    while True:
        async with backend.db.connection() as sql:
            page = await table.page(sql, before, last)
        if not page:
            return
        for batch in _by_weight(page):
            yield batch
        last = page[-1]


def _by_weight(page: Sequence[Candidate]) -> Iterator[list[Candidate]]:
    start = weight = 0
    for end, row in enumerate(page, 1):
        weight += row.weight
        if weight >= store.BATCH_ROWS or end == len(page):
            yield list(page[start:end])
            start, weight = end, 0
