"""What a worker reaches the world with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from stepwell.adapters.egress.guard import Guard
from stepwell.adapters.egress.http import Http
from stepwell.adapters.egress.policy import EgressPolicy
from stepwell.adapters.programs import find_program
from stepwell.adapters.sandbox.cpython import CPythonRuntime
from stepwell.adapters.sandbox.light import LightRuntime
from stepwell.adapters.settings import Settings


@dataclass(frozen=True)
class Outside:
    http: Http
    light: LightRuntime
    cpython: CPythonRuntime
    step_sandboxes: asyncio.Semaphore
    """A for_each can ask for many sandboxes from one activity slot."""

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator["Outside"]:
        guard = Guard(EgressPolicy(settings.egress_allow))
        bwrap = find_program("bwrap", "bubblewrap")
        cpython = CPythonRuntime(bwrap, is_confined=settings.sandbox != "none")
        async with Http.open(guard) as http, LightRuntime.open() as light:
            yield cls(http, light, cpython, asyncio.Semaphore(settings.sandbox_slots))
