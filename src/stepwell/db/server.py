"""Questions about the PostgreSQL server itself, for the doctor and the local stack."""

from dataclasses import dataclass

import asyncpg

from stepwell.core.errors import Unavailable
from stepwell.db.connecting import CONNECTION_ERRORS
from stepwell.db.database import Sql
from stepwell.db.readiness import has_room, is_read_only


@dataclass(frozen=True)
class Server:
    version: int
    is_read_only: bool
    is_full: bool


async def describe_server(sql: Sql) -> Server:
    refuses_writes = await is_read_only(sql)
    return Server(
        version=sql.get_server_version().major,
        is_read_only=refuses_writes,
        is_full=not refuses_writes and not await has_room(sql),
    )


async def probe(url: str) -> None:
    """Raise Unavailable unless the server accepts a connection."""
    try:
        await (await asyncpg.connect(url, timeout=2)).close()
    except CONNECTION_ERRORS as error:
        raise Unavailable(str(error)) from None


async def epoch_time(sql: Sql) -> float:
    """Return the time by the server's clock, in seconds since 1970."""
    return float(await sql.fetchval("SELECT extract(epoch FROM clock_timestamp())::float"))
