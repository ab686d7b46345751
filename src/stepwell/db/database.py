"""The connection pool, which turns PostgreSQL's outages into Unavailable."""

import asyncio
import time
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, TypeAlias, cast

import asyncpg

from stepwell.core.errors import Unavailable
from stepwell.core.fairness import FairPool
from stepwell.db.announcer import Announcer
from stepwell.db.connecting import CONNECTION_ERRORS, Connector, Session
from stepwell.db.lifeline import Lifeline

if TYPE_CHECKING:
    Sql: TypeAlias = (
        asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    )
else:
    Sql = asyncpg.Connection

_RETURN_SECONDS = 5
"""The time that a connection has to confirm a cancelled query, before it is closed instead."""


class Database:
    """A pool of connections.

    While PostgreSQL is down, `connection` and `transaction` raise Unavailable.
    """

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]", connector: Connector) -> None:
        self._pool = pool
        self._shares = FairPool(pool.get_max_size())
        self.connector = connector
        self.announcer = Announcer(connector)
        self.is_awaited = False
        """Whether the process still waits to check the database, and may not use it yet."""

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, size: int = 10) -> AsyncIterator["Database"]:
        lifeline = Lifeline(connector := Connector(url))
        pool = await asyncpg.create_pool(
            min_size=0,
            max_size=size,
            connect=lambda *_, **__: lifeline.session(),
            reset=_take_back,
        )
        watching = asyncio.create_task(lifeline.watch())
        try:
            yield cls(pool, connector)
        finally:
            watching.cancel()
            pool.terminate()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Sql]:
        """Lend a connection. An error of the borrower's own passes through as it is."""
        if self.is_awaited:
            raise Unavailable("PostgreSQL is not available yet.")
        async with self._shares.slot(), self._loan() as sql:
            yield sql

    @asynccontextmanager
    async def _loan(self) -> AsyncIterator[Sql]:
        try:
            sql = await self._pool.acquire()
        except (*CONNECTION_ERRORS, asyncpg.PostgresError) as error:
            raise _unavailable(error) from error
        session: Session = sql._con  # type: ignore[attr-defined]  # It outlasts the pool's proxy.
        session.loan.since, session.on_commit = time.monotonic(), self.announcer.add
        is_gathering, is_done = self.announcer.is_gathering, False
        self.announcer.loans += is_gathering
        try:
            if session.gathers_hints != is_gathering:
                await session.gather_hints(is_gathering)
            yield sql
            is_done = True
        except CONNECTION_ERRORS as error:
            if not _is_outage(error):
                raise
            if isinstance(error, asyncpg.ReadOnlySQLTransactionError):
                await self._pool.expire_connections()  # New ones may reach the new primary.
            raise _unavailable(error) from error
        finally:
            session.loan.since = None
            try:
                with suppress(*CONNECTION_ERRORS):  # The pool has closed it, and the work is done.
                    await self._pool.release(sql, timeout=_RETURN_SECONDS)
            finally:
                self.announcer.loans -= is_gathering
                if is_gathering and session.is_closed() and (session.hints or not is_done):
                    self.announcer.note_loss()  # Its last statement may have committed unheard.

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


def _unavailable(error: Exception) -> Unavailable:
    return Unavailable(f"PostgreSQL is not available ({type(error).__name__}).")


async def _take_back(sql: Sql) -> None:
    """Take the hints of a statement whose borrower stopped waiting for it.

    This replaces the pool's reset query, a wasted round trip that would undo the session's limit.
    """
    cast(Session, sql).hand_over_hints()
