"""The connection pool, which turns PostgreSQL's outages into Unavailable."""

import json
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import TYPE_CHECKING, TypeAlias

import asyncpg

from stepwell.core.errors import SetupError, Unavailable
from stepwell.core.jsonvalue import encode

if TYPE_CHECKING:
    Sql: TypeAlias = (
        asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    )
else:
    Sql = asyncpg.Connection

CONNECTION_ERRORS = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.TransactionRollbackError,
    asyncpg.PostgresSystemError,
    asyncpg.ReadOnlySQLTransactionError,
)


class Database:
    """A pool of connections.

    While PostgreSQL is down, `connection` and `transaction` raise Unavailable.
    """

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, size: int = 10) -> AsyncIterator["Database"]:
        pool = await asyncpg.create_pool(
            url,
            min_size=0,
            max_size=size,
            timeout=5,
            init=_use_exact_json,
            reset=_skip_reset,
            # A paused process must not hold its row locks for as long as it sleeps.
            server_settings={"idle_in_transaction_session_timeout": "8s"},
        )
        try:
            yield cls(pool)
        finally:
            pool.terminate()

    async def check_settings(self) -> None:
        """Turn a wrong URL, password or database into a message for the operator."""
        try:
            async with self._pool.acquire() as sql:
                encoding = await sql.fetchval("SHOW server_encoding")
        except ValueError:  # Its message quotes what it could not read: often the password.
            raise SetupError(
                "Cannot use STEPWELL_DATABASE_URL: it is not a valid URL. Write "
                "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode the password."
            ) from None
        except (*CONNECTION_ERRORS, asyncpg.PostgresError) as error:
            cause = str(error) or "no answer"
            raise SetupError(f"Cannot use STEPWELL_DATABASE_URL: {cause}") from None
        if encoding != "UTF8":
            raise SetupError(f"The database's encoding is {encoding}. Create one with UTF8.")

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Sql]:
        """Lend a connection. An error of the borrower's own passes through as it is."""
        is_connected = False
        try:
            async with self._pool.acquire() as sql:
                is_connected = True
                yield sql
        except (*CONNECTION_ERRORS, asyncpg.PostgresError) as error:
            if is_connected and not _is_outage(error):
                raise
            if isinstance(error, asyncpg.ReadOnlySQLTransactionError):
                await self._pool.expire_connections()  # New ones may reach the new primary.
            raise Unavailable(f"PostgreSQL is not available ({type(error).__name__}).") from error

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Sql]:
        async with self.connection() as sql, sql.transaction():
            yield sql


async def transaction_time(sql: Sql) -> datetime:
    """Return when the transaction began by PostgreSQL's clock, or the present time outside one."""
    moment: datetime = await sql.fetchval("SELECT now()")
    return moment


def _is_outage(error: Exception) -> bool:
    """Tell the database's own failures from others that arise while a connection is held."""
    if isinstance(error, OSError):  # Reading a file raises these too, and so does any timeout.
        frames = traceback.walk_tb(error.__traceback__)
        return any(frame.f_globals.get("__package__") == "asyncpg" for frame, _ in frames)
    if isinstance(error, asyncpg.InterfaceError):  # A query with wrong arguments raises it too.
        is_lost = "is closed" in str(error) or "released back to the pool" in str(error)
        return is_lost and not isinstance(error, ValueError)
    return isinstance(error, CONNECTION_ERRORS)


async def _use_exact_json(sql: Sql) -> None:
    await sql.set_type_codec(
        "json", schema="pg_catalog", format="binary", encoder=encode, decoder=json.loads
    )


async def _skip_reset(_sql: Sql) -> None:
    """Skip the pool's reset query, a wasted round trip since nothing here sets session state."""
