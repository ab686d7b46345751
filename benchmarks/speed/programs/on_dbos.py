"""The workloads on DBOS, with a checkpoint for each step. Nothing is sandboxed or authenticated."""

import asyncio
import sys

import aiohttp
from dbos import DBOS

from benchmarks.speed.data import ITEM_CONCURRENCY
from benchmarks.speed.programs.serving import post, serve


async def main(port, receiver, database):
    DBOS(config={"name": "bench", "system_database_url": database})
    session = aiohttp.ClientSession()

    @DBOS.step()
    async def copy(order, stage):
        return {"id": order["id"], "total": order["total"], "stage": stage}

    @DBOS.step()
    async def above(orders, least):
        return [order for order in orders if order["total"] > least]

    @DBOS.step()
    async def tax(order):
        return {"gross": order["total"] * 1.2}

    @DBOS.step()
    async def send(body):
        return await post(session, receiver, body)

    @DBOS.workflow()
    async def pipeline(order):
        for stage in range(1, 7):
            order = await copy(order, stage)
        [order] = await above(await above([order], 0), 100)
        await send(await tax(order))

    @DBOS.workflow()
    async def batch(orders):
        large = await above(orders, 100)
        for start in range(0, len(large), ITEM_CONCURRENCY):
            await asyncio.gather(*map(send, large[start : start + ITEM_CONCURRENCY]))

    DBOS.launch()
    await serve(port, {"pipeline": pipeline, "batch": batch})


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
