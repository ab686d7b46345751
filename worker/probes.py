"""Serving a worker's health and metrics, for an orchestrator's probes and for Prometheus."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stepwell.resources.backend import Backend
from stepwell.serving import probes
from stepwell.serving.server import listen, new_app, serving_app

_DRAIN_SECONDS = 1


@asynccontextmanager
async def serving_probes(backend: Backend, host: str, port: int) -> AsyncIterator[int]:
    """Answer probes for as long as this is entered, and give the port that was bound."""
    app = new_app(openapi_url=None)
    app.include_router(probes.router)
    probes.attach_backend(app, backend)
    with listen(host, port) as listener:
        async with serving_app(app, listener, _DRAIN_SECONDS):
            yield listener.getsockname()[1]
