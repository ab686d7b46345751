"""Assembling the HTTP application from its routes and middleware, and serving it."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from stepwell.api.auth import Authentication
from stepwell.api.console import Console
from stepwell.api.errors import handle_errors
from stepwell.api.headers import SafeHeaders
from stepwell.api.mcp import route as mcp
from stepwell.api.observing import RequestTelemetry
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
    hooks,
    inbound,
    incidents,
    jobs,
    links,
    notifications,
    overview,
    payloads,
    projects,
    runs,
    schedules,
    schema,
    secrets,
    sessions,
    storage,
    tools,
    updates,
    versions,
    webhooks,
)
from stepwell.core.together import first_error
from stepwell.resources.backend import Backend
from stepwell.resources.payloads.filing import keep_marking
from stepwell.serving import probes
from stepwell.serving.server import new_app, serving_app

_ROUTES = (
    *(definitions, components, runs, jobs, schedules, events, webhooks, storage, hooks, inbound),
    *(versions, approvals, databases, projects, links, tools, connections),
    *(agents, credits, designer, mcp),
    *(overview, incidents, updates, drafts, payloads),
    *(secrets, accounts, sessions, notifications, audit, probes, schema),
)
_LAST_WAIT_SECONDS = 2
"""Once the API is stopping, a `?wait=` goes on for this long, and then gets the present state."""


def create_routes() -> FastAPI:
    """Make the application with only its routes, which is enough to describe the API."""
    app = new_app(openapi_url="/openapi.json")
    for module in _ROUTES:
        app.include_router(module.router)
    return app


def create_app(backend: Backend) -> FastAPI:
    app = create_routes()
    probes.attach_backend(app, backend)
    # A request passes through the middleware from the last that is added to the first.
    app.add_middleware(Authentication, backend=backend)
    app.add_middleware(Console)
    app.add_middleware(SafeHeaders)
    app.add_middleware(RequestTelemetry)
    handle_errors(app)
    return app


@asynccontextmanager
async def serving(backend: Backend, listener: socket.socket) -> AsyncIterator[None]:
    """Answer requests for as long as this is entered, and then finish those that have begun."""
    with first_error():
        async with asyncio.TaskGroup() as group:
            listening = group.create_task(backend.notifications.listen())
            marking = group.create_task(keep_marking(backend, "api"))
            async with serving_app(create_app(backend), listener, backend.settings.drain_seconds):
                try:
                    yield
                finally:
                    backend.notifications.changes.close()
                    asyncio.get_running_loop().call_later(_LAST_WAIT_SECONDS, listening.cancel)
            listening.cancel()
            marking.cancel()
