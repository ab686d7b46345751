"""Keeping a transaction open while this process works on its data."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from stepwell.db.database import Sql

T = TypeVar("T")

_PING_SECONDS = 1.0


async def kept_alive(sql: Sql, work: Awaitable[T]) -> T:
    """Await work that does not use the connection, and keep its transaction from going idle.

    PostgreSQL ends a transaction that is idle for a few seconds, so that a paused process loses
    its locks. A process that is only busy goes on sending statements, and keeps them.
    """
    if not sql.is_in_transaction():
        return await work
    task = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([task], timeout=_PING_SECONDS))[0]:
            await sql.execute("SELECT")
        return task.result()
    finally:
        task.cancel()
