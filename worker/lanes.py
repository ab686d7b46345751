"""Polling the lanes, each only while its share has room at this worker.

So Temporal holds what a share has too much of, and hands it to whichever worker can take it first.
"""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta

import structlog
from temporalio.worker import (
    CustomSlotSupplier,
    FixedSizeSlotSupplier,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
    Worker,
    WorkerTuner,
)

from stepwell.activities.messages import LONGEST_LANE_WAIT
from stepwell.core.errors import Unavailable
from stepwell.core.fairness import FairPool, Share
from stepwell.effects.slots import Lane, Slots
from stepwell.resources.backend import Backend
from stepwell.resources.workers import store

log = structlog.get_logger()

_LOOK_SECONDS = 2
_UNUSED_FOR = LONGEST_LANE_WAIT + timedelta(minutes=5)
"""A lane that has not been used for this long is sure to be empty."""


class Lanes:
    """The Temporal workers that poll the lanes of some task queues."""

    def __init__(
        self,
        backend: Backend,
        slots: Slots,
        queues: Collection[str],
        new_worker: Callable[[Lane, WorkerTuner], Worker],
    ) -> None:
        self._db = backend.db
        self._slots = slots
        self._queues = queues
        self._new_worker = new_worker
        self._workers: dict[str, tuple[Worker, asyncio.Task[None]]] = {}

    async def watch(self) -> None:
        """Poll the lanes that any worker has opened, until this is cancelled."""
        while True:
            self._slots.lane_wanted.clear()
            try:
                await self._follow_the_table()
            except Unavailable:
                pass
            except Exception:
                log.exception("The lanes could not be brought up to date")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._slots.lane_wanted.wait(), _LOOK_SECONDS)

    async def shutdown(self) -> None:
        await asyncio.gather(*map(self._close, list(self._workers)))

    async def _follow_the_table(self) -> None:
        lanes = self._slots.lanes
        async with self._db.connection() as sql:
            for lane in [lane for lane in lanes.values() if lane.running]:
                await store.keep_lane(sql, lane.queue, lane.share.key)
            if lanes:
                await store.drop_lanes(sql, _UNUSED_FOR)
            rows = await store.lanes_of(sql, self._queues)
        wanted = [Lane(row.queue, Share(row.share_key, row.priority)) for row in rows]
        names = {lane.name for lane in wanted}
        for name, (_, polling) in list(self._workers.items()):
            if name not in names or polling.done():
                await self._close(name)
        for lane in wanted:
            lanes.setdefault(lane.name, lane).share = lane.share
            if lane.name not in self._workers:
                self._open(lane)

    def _open(self, lane: Lane) -> None:
        unused = FixedSizeSlotSupplier(1)
        tuner = WorkerTuner.create_composite(
            activity_supplier=_WhileThereIsRoom(lane, self._slots.pools[lane.queue]),
            workflow_supplier=FixedSizeSlotSupplier(2),
            local_activity_supplier=unused,
            nexus_supplier=unused,
        )
        worker = self._new_worker(lane, tuner)
        self._workers[lane.name] = worker, asyncio.create_task(worker.run())

    async def _close(self, name: str) -> None:
        worker, polling = self._workers[name]
        if not polling.done():
            await asyncio.wait(
                [polling, asyncio.create_task(worker.shutdown())],
                return_when=asyncio.FIRST_COMPLETED,
            )
        elif error := polling.exception():
            log.warning("A lane could not be polled", lane=name, cause=str(error))
        del self._workers[name], self._slots.lanes[name]


class _WhileThereIsRoom(CustomSlotSupplier):
    """Lets Temporal's worker poll for one task at a time. The task itself takes the slot."""

    def __init__(self, lane: Lane, pool: FairPool) -> None:
        self._lane = lane
        self._pool = pool
        self._loop = asyncio.get_running_loop()
        self._latest: SlotPermit | None = None
        lane.may_poll.set()

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        await self._lane.may_poll.wait()
        await self._pool.wait_for_room(self._lane.share)
        self._lane.may_poll.clear()
        self._latest = SlotPermit()
        return self._latest

    def try_reserve_slot(self, ctx: SlotReserveContext) -> None:
        return None

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        pass

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        """Go on after an empty poll, or a task that needed no slot. Another thread calls this."""
        if ctx.permit is self._latest:
            self._loop.call_soon_threadsafe(self._lane.may_poll.set)
