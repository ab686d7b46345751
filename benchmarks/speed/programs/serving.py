"""The least HTTP in front of a library."""

import asyncio

from aiohttp import web


async def serve(port, workloads):
    """POST /NAME gives that workload the body, and answers when it has ended."""

    async def answer(request):
        if request.method == "POST":
            await workloads[request.path[1:]](await request.json())
        return web.json_response({})

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(port)).start()
    await asyncio.Event().wait()


async def post(session, url, body):
    async with session.post(url, json=body, raise_for_status=True) as response:
        return await response.json()
