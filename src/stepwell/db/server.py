"""Questions about the PostgreSQL server itself, for the doctor and the local stack."""

from dataclasses import dataclass

import asyncpg

from stepwell.core.errors import Unavailable
from stepwell.db.database import CONNECTION_ERRORS, Sql
from stepwell.db.readiness import has_room


class ConnectionRefused(Exception):
    """The server answered, but did not let this role into this database."""


@dataclass(frozen=True)
class Server:
    version: int
    encoding: str
    is_read_only: bool
    is_full: bool


async def describe_server(url: str) -> Server:
    """Ask the server about itself, on a connection outside any pool.

    Raises ValueError for a URL that cannot be read, OSError if nothing answers there, and
    ConnectionRefused.
    """
    try:
        sql = await asyncpg.connect(url)
    except asyncpg.PostgresError as error:
        raise ConnectionRefused(str(error)) from None
    try:
        is_read_only = await sql.fetchval("SHOW transaction_read_only") == "on"
        return Server(
            version=sql.get_server_version().major,
            encoding=sql.get_settings().server_encoding,
            is_read_only=is_read_only,
            is_full=not is_read_only and not await has_room(sql),
        )
    finally:
        sql.terminate()


async def probe(url: str) -> None:
    """Raise Unavailable unless the server accepts a connection."""
    try:
        await (await asyncpg.connect(url, timeout=2)).close()
    except CONNECTION_ERRORS as error:
        raise Unavailable(str(error)) from None


async def epoch_time(sql: Sql) -> float:
    """Return the time by the server's clock, in seconds since 1970."""
    return float(await sql.fetchval("SELECT extract(epoch FROM clock_timestamp())::float"))
