"""Checking that PostgreSQL would take a write, and not only that it answers."""

import asyncio
import time
from typing import Literal

import asyncpg

from stepwell.core.errors import Unavailable
from stepwell.db.database import Database, Sql

State = Literal["ok", "read-only", "full", "unavailable"]

_TIMEOUT_SECONDS = 3
_FRESH_SECONDS = 2
# On a full disk an update may still fit in its page, so only a file that has to grow tells.
# This one grows by about 70 kB. The commit empties it in place, which leaves nothing to vacuum.
_GROW_A_FILE = """
    CREATE TEMPORARY TABLE IF NOT EXISTS readiness (filler integer) ON COMMIT DELETE ROWS;
    INSERT INTO pg_temp.readiness SELECT generate_series(1, 2000)
"""


class Readiness:
    """A check of whether PostgreSQL takes writes.

    Anyone may ask whether a process is ready, so asking more often does not write more often.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._has_room = True
        self._fresh_until = 0.0

    async def state(self) -> State:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS), self._database.connection() as sql:
                try:
                    return await self._state_of(sql)
                except asyncio.CancelledError:
                    sql.terminate()  # Giving it back would wait for the server that hangs.
                    raise
        except (Unavailable, TimeoutError):
            return "unavailable"

    async def _state_of(self, sql: Sql) -> State:
        if await is_read_only(sql):
            await sql.close()  # The next connection may reach a server that takes writes.
            return "read-only"
        if time.monotonic() >= self._fresh_until:
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
            self._has_room = await has_room(sql)
        return "ok" if self._has_room else "full"


async def is_read_only(sql: Sql) -> bool:
    return bool(await sql.fetchval("SHOW transaction_read_only") == "on")


async def has_room(sql: Sql) -> bool:
    """Tell whether tables can grow. A role that may make no temporary table assumes so."""
    if await sql.fetchval("SELECT has_database_privilege(current_database(), 'TEMPORARY')"):
        try:
            await sql.execute(_GROW_A_FILE)
        except asyncpg.DiskFullError:
            return False
    return True
