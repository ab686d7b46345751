"""Serving a web application inside a process that does other work too."""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI

from stepwell.core.errors import SetupError
from stepwell.core.together import first_error
from stepwell.serving.draining import Draining


def new_app(*, openapi_url: str | None) -> FastAPI:
    """Make an application with no routes, which sends nothing to other hosts."""
    return FastAPI(
        title="Stepwell",
        version=version("stepwell"),
        openapi_url=openapi_url,
        # FastAPI's documentation pages load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        # FastAPI's telemetry would export paths and the messages of exceptions.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port} ({error}). Pick another --port."
        ) from None


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the process, which may have a worker to drain too."""
        yield


@asynccontextmanager
async def serving_app(
    app: FastAPI, listener: socket.socket, drain_seconds: float
) -> AsyncIterator[None]:
    """Answer requests for as long as this is entered, and then finish those that have begun."""
    config = uvicorn.Config(
        Draining(app),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=math.ceil(drain_seconds),
    )
    server = _Server(config)
    with first_error():
        async with asyncio.TaskGroup() as group:
            answering = group.create_task(server.serve([listener]))
            try:
                yield
            finally:
                server.should_exit = True
                # A group that is left by a cancellation would cancel the task, not wait for it.
                await asyncio.wait([answering])
