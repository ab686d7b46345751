"""Starting the whole stack, and stopping it in order."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stepwell.adapters.settings import Settings
from stepwell.api.app import serving
from stepwell.api.grpc.server import serving_grpc
from stepwell.core.errors import SetupError, Unauthenticated
from stepwell.core.together import alongside, together
from stepwell.db.migrate import migrate
from stepwell.local import installing, server_env
from stepwell.local.child import Child, clear_leftovers
from stepwell.local.postgres import postgres
from stepwell.local.state import State
from stepwell.local.temporal import temporal
from stepwell.resources.accounts.service import ADMIN
from stepwell.resources.api_keys import service as api_keys
from stepwell.resources.backend import Backend
from stepwell.resources.sessions import service as sessions
from stepwell.serving.server import listen
from stepwell.worker.worker import working

_SERVERS_FILE = "server-addresses.txt"

Addresses = dict[str, str | None]
"""The contents of client.json, and a `signInLink`."""


@dataclass(frozen=True)
class Programs:
    postgres: Path
    temporal: Path

    @classmethod
    def require(cls) -> "Programs":
        if sys.platform == "linux" and os.environ.get("STEPWELL_SANDBOX") != "none":
            try:
                installing.BUBBLEWRAP.require()
            except SetupError as error:  # Everything else works without it.
                print(error, file=sys.stderr)
        return cls(installing.POSTGRES.require(), installing.TEMPORAL.require())


async def run_stack(
    programs: Programs,
    folder: Path,
    port: int | None,
    while_up: Callable[[Addresses], Awaitable[None]],
) -> None:
    """Run the stack until `while_up` returns or this is cancelled."""
    with State.locked(folder) as state:
        (state.folder / "client.json").unlink(missing_ok=True)
        for server in ("postgres", "temporal"):
            clear_leftovers(server, state.folder / server)
        listener = state.pick_ports(listen("127.0.0.1", port) if port else None)
        async with AsyncExitStack() as stack:
            stack.enter_context(listener)
            servers = await stack.enter_async_context(_servers(state, programs))
            list_addresses = partial(_list_addresses, state, servers)
            list_addresses()
            settings = _settings(state)
            backend = await stack.enter_async_context(
                Backend.open(settings, state.temporal_address)
            )
            await migrate(backend.db)
            await stack.enter_async_context(backend.gathering_hints())
            await _ensure_key(state, backend)
            await stack.enter_async_context(working(backend))
            await stack.enter_async_context(serving(backend, listener))
            await stack.enter_async_context(serving_grpc(backend, "127.0.0.1", state.ports["grpc"]))
            stack.callback((state.folder / "client.json").unlink, missing_ok=True)

            async def up() -> None:
                link = await sessions.create_link(backend, None, ADMIN)
                await while_up({**_publish(state, settings), "signInLink": link.url})

            await alongside(up(), *(server.keep_running(list_addresses) for server in servers))


def _list_addresses(state: State, servers: list[Child]) -> None:
    """Tell workers what to deny: Temporal's Web UI and inner services take no credentials."""
    ports = {port for server in servers for port in server.ports()}
    # A server that is down at this moment will come back on these.
    ports |= {port for name, port in state.ports.items() if name not in ("api", "grpc")}
    state.write(_SERVERS_FILE, ",".join(f"127.0.0.1:{port}" for port in sorted(ports)))


def _settings(state: State) -> Settings:
    # Keys from the environment come first, so that the stack's own can be rotated away from.
    keys = ",".join(
        filter(None, [os.environ.get("STEPWELL_ENCRYPTION_KEYS"), state.encryption_key])
    )
    return Settings.load(
        database_url=state.database_url,
        encryption_keys=keys,
        storage=os.environ.get("STEPWELL_STORAGE") or str(state.folder / "storage"),
        local_servers_file=str(state.folder / _SERVERS_FILE),
        public_url=os.environ.get("STEPWELL_PUBLIC_URL")
        or f"http://127.0.0.1:{state.ports['api']}",
        drain_seconds=os.environ.get("STEPWELL_DRAIN_SECONDS") or "4",
        temporal_ui_url=state.temporal_ui_url,
    )


@asynccontextmanager
async def _servers(state: State, programs: Programs) -> AsyncIterator[list[Child]]:
    with postgres(state, programs.postgres) as database:
        servers = [temporal(state, programs.temporal), database]
        try:
            await together(server.start() for server in servers)
            yield servers
        finally:
            await asyncio.gather(*(server.stop() for server in servers))


async def _ensure_key(state: State, backend: Backend) -> None:
    with suppress(Unauthenticated):
        if (await api_keys.authenticate(backend.db, state.api_key or "")).is_instance_admin:
            return
    state.api_key = (await api_keys.create_for_admin(backend)).key
    state.save()


def _publish(state: State, settings: Settings) -> Addresses:
    server_env.write(state, settings)
    addresses: Addresses = {
        "url": f"http://127.0.0.1:{state.ports['api']}",
        "apiKey": state.api_key,
        "temporalAddress": state.temporal_address,
        "temporalUi": state.temporal_ui_url,
        "temporalHttp": f"http://127.0.0.1:{state.ports['temporalHttp']}",
        "grpcAddress": f"127.0.0.1:{state.ports['grpc']}",
    }
    state.write("client.json", json.dumps(addresses, indent=2))
    return addresses
