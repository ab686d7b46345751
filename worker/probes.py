"""A worker's own address, for an orchestrator's probes and for Prometheus."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from stepwell.adapters.telemetry import metrics
from stepwell.core.errors import SetupError
from stepwell.resources.backend import Backend
from stepwell.resources.overview.gauges import Gauges


@asynccontextmanager
async def answering_probes(backend: Backend, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port."""
    gauges = Gauges(backend)

    async def health(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def readiness(_: web.Request) -> web.Response:
        states = await backend.states()
        return web.json_response(states, status=200 if set(states.values()) == {"ok"} else 503)

    async def exposition(_: web.Request) -> web.Response:
        headers = {"Content-Type": metrics.CONTENT_TYPE}
        return web.Response(body=await gauges.exposition(), headers=headers)

    app = web.Application()
    app.add_routes(
        [
            web.get("/healthz", health),
            web.get("/readyz", readiness),
            web.get("/metrics", exposition),
        ]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SetupError(
                f"Cannot listen on {host}:{port} ({error}). Pick another --port."
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
