"""Keeps work on rows from taking a process's whole pool of connections.

Such work may wait long for a migration or an import, and leases must be renewed meanwhile.
"""

from asyncio import Semaphore
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from stepwell.resources.backend import Backend

_seats: WeakValueDictionary[str | None, Semaphore] = WeakValueDictionary()


@asynccontextmanager
async def seat_at(backend: Backend, name: str) -> AsyncIterator[None]:
    """Wait for a turn to work on a database's rows.

    Call it before taking a connection. One database may use a third of the pool, and all databases
    together two thirds.
    """
    size = backend.settings.database_pool_size
    of_this = _seats.setdefault(name, Semaphore(size // 3 or 1))
    of_all = _seats.setdefault(None, Semaphore(size * 2 // 3))
    async with of_this, of_all:
        yield
