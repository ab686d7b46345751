import asyncio
import functools
import random
from collections import Counter

import pytest

from stepwell.core.fairness import FairPool, Share, charged_to

FLOOD, OTHER = Share("flood"), Share("other")


def on_a_loop(test):
    return functools.wraps(test)(lambda **given: asyncio.run(test(**given)))


class Crowd:
    """Tasks that each hold a slot of one pool until they are let go."""

    def __init__(self, pool):
        self.pool, self.inside, self.tasks = pool, [], []

    async def send(self, share, number=1):
        with charged_to(share):
            self.tasks += [asyncio.create_task(self._hold(share)) for _ in range(number)]
        await self.settle()

    async def _hold(self, share):
        async with self.pool.slot():
            self.inside.append(entry := (share.key, asyncio.current_task()))
            try:
                await asyncio.Event().wait()
            finally:
                self.inside.remove(entry)

    async def let_go(self, number=1):
        for _ in range(number):
            self.inside[0][1].cancel()
            await self.settle()

    async def settle(self):
        for _ in range(4):
            await asyncio.sleep(0)

    @property
    def held(self):
        return Counter(key for key, _ in self.inside)


@pytest.mark.parametrize(("priority", "most"), [("high", 14), ("normal", 12), ("low", 8)])
@on_a_loop
async def test_a_flood_leaves_room_in_which_another_starts_at_once(priority, most):
    crowd = Crowd(FairPool(16))
    await crowd.send(Share("flood", priority), 100)
    await crowd.send(OTHER)
    assert crowd.held == {"flood": most, "other": 1}


@on_a_loop
async def test_floods_settle_at_parts_that_follow_their_priorities():
    crowd = Crowd(FairPool(120))
    for priority in ("low", "normal", "high"):
        await crowd.send(Share(priority, priority), 600)
    await crowd.let_go(400)
    assert crowd.held == pytest.approx({"high": 70, "normal": 30, "low": 10}, abs=1)


@on_a_loop
async def test_a_full_pool_serves_by_priority_and_then_in_turn():
    crowd, served = Crowd(FairPool(1)), []
    await crowd.send(FLOOD, 4)
    await crowd.send(OTHER, 2)
    await crowd.send(Share("urgent", "high"))
    for _ in range(5):
        await crowd.let_go()
        served += crowd.held
    assert served == ["urgent", "flood", "other", "flood", "other"]


@on_a_loop
async def test_a_share_is_used_up_at_its_limit_and_has_room_once_it_lets_go():
    crowd = Crowd(pool := FairPool(100, most_for_a_share=2))
    await crowd.send(FLOOD, 2)
    room = asyncio.create_task(pool.wait_for_room(FLOOD))
    await crowd.settle()
    assert (pool.is_used_up_by(FLOOD), pool.is_used_up_by(OTHER), room.done()) == (
        True,
        False,
        False,
    )
    await crowd.let_go()
    assert (pool.is_used_up_by(FLOOD), room.done()) == (False, True)


@on_a_loop
async def test_no_order_of_cancellations_leaks_a_slot_or_overfills_the_pool():
    crowd, dice = Crowd(FairPool(8)), random.Random(1)
    for _ in range(300):
        await crowd.send(Share(dice.choice("abc")), dice.randint(1, 3))
        for task in dice.sample(crowd.tasks[-30:], min(3, len(crowd.tasks))):
            task.cancel()
            await asyncio.sleep(0)
        assert len(crowd.inside) <= 8
    for task in crowd.tasks:
        task.cancel()
    await crowd.settle()
    await crowd.send(FLOOD, 20)
    assert crowd.held == {"flood": 6}
