"""The clients and sandboxes that all of a worker's executions share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field

from stepwell.adapters.egress.guard import Guard, every_address_of
from stepwell.adapters.egress.http import Http
from stepwell.adapters.egress.policy import EgressPolicy, LocalServers
from stepwell.adapters.programs import cache_folder, find_program
from stepwell.adapters.sandbox.cpython import CPythonRuntime
from stepwell.adapters.sandbox.light import LightRuntime
from stepwell.adapters.sandbox.packages import Packages
from stepwell.adapters.sandbox.watchdog import Watchdog
from stepwell.core import limits
from stepwell.core.fairness import FairPool
from stepwell.effects.draining import Drain
from stepwell.effects.heavy.governors import EventLoop
from stepwell.effects.heavy.slots import HeavyWork
from stepwell.effects.slots import Slots
from stepwell.resources.backend import Backend
from stepwell.resources.runs.renewals import Renewals


@dataclass(frozen=True)
class WorkerServices:
    guard: Guard
    http: Http
    light: LightRuntime
    cpython: CPythonRuntime
    packages: Packages
    step_sandboxes: FairPool
    """A limit on steps' sandboxes, since a for_each can ask for many from one activity slot."""
    slots: Slots
    event_loop: EventLoop
    heavy: HeavyWork
    renewals: Renewals
    drain: Drain = field(default_factory=Drain)

    @classmethod
    @asynccontextmanager
    async def open(cls, backend: Backend) -> AsyncIterator["WorkerServices"]:
        settings = backend.settings
        denied = [settings.egress_deny, *await _own_servers(backend)]
        local = LocalServers(settings.local_servers_file) if settings.local_servers_file else None
        guard = Guard(EgressPolicy(settings.egress_allow, ",".join(denied)), local)
        index = settings.package_index and settings.package_index.get_secret_value()
        packages = Packages(settings.package_cache or cache_folder() / "packages", index or None)
        bwrap, is_confined = find_program("bwrap", "bubblewrap"), settings.sandbox != "none"
        with (
            closing(Watchdog()) as watchdog,
            closing(CPythonRuntime(bwrap, is_confined, guard, watchdog)) as cpython,
        ):
            async with Http.open(guard, settings.proxies) as http, LightRuntime.open() as light:
                sandboxes = FairPool(settings.sandbox_slots)
                loop = EventLoop(settings.in_flight_mib * limits.MIB)
                slots, heavy = Slots(backend), HeavyWork(settings.heavy_slots)
                renewals = Renewals(backend.db)
                yield cls(
                    guard, http, light, cpython, packages, sandboxes, slots, loop, heavy, renewals
                )


async def _own_servers(backend: Backend) -> list[str]:
    """List the addresses of PostgreSQL and Temporal.

    They stay out of reach, however wide a range the operator allows.
    """
    servers = [(backend.temporal.address, 7233)]
    for host in backend.db.connector.url.hosts:
        name = host.name or ""
        servers.append((f"[{name}]" if ":" in name else name, host.port or 5432))
    return [address for server, port in servers for address in await every_address_of(server, port)]
