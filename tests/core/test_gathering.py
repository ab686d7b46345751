import asyncio

from stepwell.core.gathering import Gatherings


def test_items_that_come_during_a_write_share_the_next_and_its_outcome():
    async def write(items):
        writes.append(items)
        begun.set()
        await gate.wait()
        if "bad" in items:
            raise KeyError

    async def use():
        gatherings = Gatherings()

        def join(item):
            return asyncio.create_task(gatherings.join("key", item, write, most=2))

        callers = [join("first")]
        await begun.wait()
        callers += map(join, ("bad", "beside", "gone", "last"))
        await asyncio.sleep(0)
        assert not any(each.done() for each in callers)
        callers[3].cancel()
        gate.set()
        outcomes = await asyncio.gather(*callers, return_exceptions=True)
        await join("later")
        return [each and type(each) for each in outcomes]

    writes, begun, gate = [], asyncio.Event(), asyncio.Event()
    assert asyncio.run(use()) == [None, KeyError, KeyError, asyncio.CancelledError, None]
    assert writes == [["first"], ["bad", "beside"], ["gone", "last"], ["later"]]
