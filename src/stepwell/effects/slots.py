"""A worker's slots for legs, jobs and deliveries, and the lanes of the shares that want more."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from uuid import UUID

from stepwell.adapters.temporal import DELIVERY_QUEUE, JOB_QUEUE, MAIN_QUEUE, SANDBOX_QUEUE
from stepwell.core.fairness import FairPool, Share, charged_to
from stepwell.resources.backend import Backend
from stepwell.resources.executions.store import AnyExecutions
from stepwell.resources.workers import store

DELIVERY_SLOTS = 500
_MOST_FOR_A_DESTINATION = 16
_PATIENCE = {DELIVERY_QUEUE: 0.5}
"""The seconds for which work may wait in the worker, where slots are few and soon free again."""


class OverShare(Exception):
    """The work's share has no room at this worker, so the work must wait in its lane."""

    def __init__(self, lane: str) -> None:
        self.lane = lane


@dataclass
class Lane:
    """The task queue of one share, which a worker polls only while the share has room there."""

    queue: str
    share: Share
    may_poll: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the last task that was polled for has its slot, and so counts against the share."""
    running: int = 0

    @property
    def name(self) -> str:
        return f"{self.queue}.{self.share.key}"


class Slots:
    def __init__(self, backend: Backend) -> None:
        self._db, settings = backend.db, backend.settings
        self.pools = {
            MAIN_QUEUE: FairPool(settings.run_slots),
            SANDBOX_QUEUE: FairPool(settings.sandbox_slots),
            JOB_QUEUE: FairPool(settings.sandbox_slots),
            DELIVERY_QUEUE: FairPool(DELIVERY_SLOTS, _MOST_FOR_A_DESTINATION),
        }
        self.lanes: dict[str, Lane] = {}
        """The lanes that this worker polls, by name."""
        self.lane_wanted = asyncio.Event()

    @asynccontextmanager
    async def hold(
        self, task_queue: str, share: Share, kind: AnyExecutions, id_: UUID
    ) -> AsyncIterator[None]:
        """Hold a slot for work that came from this queue or lane. Raises OverShare."""
        queue, _, lane_key = task_queue.partition(".")
        pool = self.pools[queue]
        with charged_to(share):
            if not lane_key and pool.is_used_up_by(share):
                await self._wait_or_refuse(Lane(queue, share), kind, id_)
            async with pool.slot():
                if lane_key:
                    async with self._from_lane(self.lanes[task_queue], kind, id_):
                        yield
                else:
                    yield

    async def _wait_or_refuse(self, lane: Lane, kind: AnyExecutions, id_: UUID) -> None:
        if patience := _PATIENCE.get(lane.queue):
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    return await self.pools[lane.queue].wait_for_room(lane.share)
        async with self._db.transaction() as sql:
            await kind.set_in_lane(sql, id_, is_in_lane=True)
            await store.use_lane(sql, lane.queue, lane.share)
        if lane.name not in self.lanes:
            self.lane_wanted.set()
        raise OverShare(lane.name)

    @asynccontextmanager
    async def _from_lane(self, lane: Lane, kind: AnyExecutions, id_: UUID) -> AsyncIterator[None]:
        lane.may_poll.set()
        lane.running += 1
        try:
            async with self._db.connection() as sql:
                await kind.set_in_lane(sql, id_, is_in_lane=False)
            yield
        finally:
            lane.running -= 1
