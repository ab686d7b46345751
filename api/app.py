"""The application, and serving it."""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI

from stepwell.api.auth import Authentication
from stepwell.api.console import Console
from stepwell.api.errors import handle_errors
from stepwell.api.headers import SafeHeaders
from stepwell.api.mcp import route as mcp
from stepwell.api.observing import Observing
from stepwell.api.routes import (
    accounts,
    agents,
    approvals,
    audit,
    components,
    connections,
    credits,
    databases,
    definitions,
    designer,
    drafts,
    events,
    health,
    hooks,
    inbound,
    incidents,
    jobs,
    links,
    notifications,
    overview,
    projects,
    runs,
    schedules,
    secrets,
    sessions,
    storage,
    tools,
    updates,
    versions,
    webhooks,
)
from stepwell.core.errors import SetupError
from stepwell.core.together import first_error
from stepwell.resources.backend import Backend
from stepwell.resources.overview.gauges import Gauges

_ROUTES = (
    *(definitions, components, runs, jobs, schedules, events, webhooks, storage, hooks, inbound),
    *(versions, approvals, databases, projects, links, tools, connections),
    *(agents, credits, designer, mcp),
    *(overview, incidents, updates, drafts),
    *(secrets, accounts, sessions, notifications, audit, health),
)
_LAST_WAIT_SECONDS = 2
"""Once the API is stopping, a `?wait=` goes on for this long, and then gets the present state."""


def create_routes() -> FastAPI:
    """Enough to describe the API, with no server."""
    app = FastAPI(
        title="Stepwell",
        version=version("stepwell"),
        # FastAPI's documentation pages load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        # Its own would export paths and the messages of exceptions.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    for module in _ROUTES:
        app.include_router(module.router)
    return app


def create_app(backend: Backend) -> FastAPI:
    app = create_routes()
    app.state.backend, app.state.gauges = backend, Gauges(backend)
    # A request meets them from last to first.
    app.add_middleware(Authentication, backend=backend)
    app.add_middleware(Console)
    app.add_middleware(SafeHeaders)
    app.add_middleware(Observing)
    handle_errors(app)
    return app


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
        """Signals are the process's to handle, which may hold a worker too."""
        yield


@asynccontextmanager
async def serving(backend: Backend, listener: socket.socket) -> AsyncIterator[None]:
    """Answer requests for as long as this is entered, and then finish those that have begun."""
    config = uvicorn.Config(
        create_app(backend),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=math.ceil(backend.settings.drain_seconds),
    )
    server = _Server(config)
    with first_error():
        async with asyncio.TaskGroup() as group:
            answering = group.create_task(server.serve([listener]))
            notifications = group.create_task(backend.notifications.listen())
            try:
                yield
            finally:
                server.should_exit = True
                backend.notifications.changes.close()
                await asyncio.wait([answering], timeout=_LAST_WAIT_SECONDS)
                notifications.cancel()
                # Here, since a group that is left by a cancellation cancels its tasks.
                await asyncio.wait([answering])
