import asyncio
import random
from contextlib import closing

import pytest

from stepwell.core.limits import MIB
from stepwell.core.room import Room
from stepwell.core.together import together

DEPTH, LARGEST = 3, 6 * MIB


@pytest.mark.parametrize("seed", range(30))
def test_nested_work_always_finishes_and_passes_a_limit_by_one_item_at_most(seed):
    chance, worker, peaks = random.Random(seed), Room(limit=16 * MIB), []

    async def take(room):
        await room.take(chance.randrange(LARGEST // 2))
        peaks.append(worker.held)
        for _ in range(chance.randrange(4)):
            await asyncio.sleep(0)

    async def work(around, depth):
        with closing(Room(around, 8 * MIB) if depth == 1 else Room(around)) as room:
            await take(room)
            if depth < DEPTH:
                await together(work(room, depth + 1) for _ in range(4))
            await take(room)

    asyncio.run(asyncio.wait_for(together(work(worker, 1) for _ in range(6)), 10))
    assert 16 * MIB < max(peaks) <= 16 * MIB + DEPTH * LARGEST
    assert worker.held == 0


def test_work_within_its_share_passes_work_that_waits():
    async def scenario():
        worker = Room(limit=8 * MIB)
        flood, other = Room(worker, 4 * MIB), Room(worker, 4 * MIB)
        legs = [Room(flood) for _ in range(4)]
        takes = [asyncio.create_task(each.take(3 * MIB)) for each in legs]
        await asyncio.sleep(0)
        await other.take(MIB)
        before = [each.done() for each in takes]
        legs[1].close()
        await takes[2]
        return before, takes[3].done()

    assert asyncio.run(scenario()) == ([True, True, False, False], False)
