"""Making one connection to PostgreSQL, directly or through a pooler."""

import asyncio
import json
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import asyncpg

from stepwell.core.errors import SetupError
from stepwell.core.jsonvalue import encode
from stepwell.db.url import DatabaseUrl, Host, Keepalives

if TYPE_CHECKING:
    _Connection = asyncpg.Connection[asyncpg.Record]
else:
    _Connection = asyncpg.Connection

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

# A paused process must not hold its row locks for as long as it sleeps. The limit is set by a
# statement, since a pooler refuses it as a parameter of the connection.
_BEGIN_SESSION = """
    SELECT pg_backend_pid(), set_config('idle_in_transaction_session_timeout', '8s', false),
        set_config('stepwell.gathers_hints', 'off', false)
"""
_KEPT_STATEMENTS = 400
"""Planning one again costs more than running it, but keeping it takes the server's memory."""
_HINT_CODE = "SW001"
"""The SQLSTATE of the messages in which the function `announce` gives its hints."""


@dataclass
class Loan:
    since: float | None = None
    """When the pool lent the connection, by the monotonic clock. It is None while unused."""


def _noting_the_wait(send: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
    async def noted(session: "Session", *arguments: object, **options: object) -> object:
        session.is_waiting = True
        try:
            answer = await send(session, *arguments, **options)
        finally:
            session.is_waiting = False
        session.hand_over_hints()
        return answer

    return noted


class Session(_Connection):
    """A connection that is ready for Stepwell's queries."""

    backend_pid: int
    """The server's process. Behind a pooler, `get_server_pid` gives the pooler's invention."""
    loan: Loan
    is_waiting = False
    """Whether an answer is due. Cursors do not count, since their transaction has its own limit."""

    hints: list[str]
    """What triggers have announced on this connection, and has not been handed over yet."""
    on_commit: Callable[[list[str]], None]
    """Takes the hints."""
    gathers_hints: bool | None = False
    """Whether triggers tell this connection instead of notifying. It is None while unknown."""

    async def gather_hints(self, is_on: bool) -> None:
        self.gathers_hints = None
        await self.execute(f"SET stepwell.gathers_hints = {'on' if is_on else 'off'}")
        self.gathers_hints = is_on

    def hand_over_hints(self) -> None:
        """Pass the hints on if their transaction has ended. No statement may be running."""
        if self.hints and not self.is_in_transaction():
            self.on_commit(self.hints)
            self.hints.clear()

    def _process_log_message(self, fields: dict[str, str], _query: str) -> None:
        """Keep a hint. The pool would take a public listener away each time that a loan ends."""
        if fields.get("C") == _HINT_CODE:
            self.hints.append(fields["M"])

    if not TYPE_CHECKING:

        @asynccontextmanager
        async def transaction(self, **options):
            """Begin a transaction or a savepoint, whose hints are dropped if it is rolled back."""
            async with super().transaction(**options):
                kept = len(self.hints)
                try:
                    yield
                except BaseException:
                    del self.hints[kept:]
                    raise

        execute = _noting_the_wait(_Connection.execute)
        executemany = _noting_the_wait(_Connection.executemany)
        fetch = _noting_the_wait(_Connection.fetch)
        fetchrow = _noting_the_wait(_Connection.fetchrow)
        fetchval = _noting_the_wait(_Connection.fetchval)


class Connector:
    """Connects to the first of a URL's hosts that will do. A host that fails goes to the back."""

    def __init__(self, url: str) -> None:
        self._text = url

    @cached_property
    def url(self) -> DatabaseUrl:
        return DatabaseUrl.parse(self._text)

    @cached_property
    def _hosts(self) -> deque[Host]:
        return deque(self.url.hosts)

    async def session(self) -> Session:
        sql = await self.connect()
        sql.loan = Loan()
        try:
            async with asyncio.timeout(self.url.connect_seconds):
                sql.backend_pid = await sql.fetchval(_BEGIN_SESSION)
                await sql.set_type_codec(
                    "json", schema="pg_catalog", format="binary", encoder=encode, decoder=json.loads
                )
        except BaseException:
            sql.terminate()
            raise
        return sql

    async def connect(self) -> Session:
        """Connect, and change nothing on the server. A URL that cannot work raises SetupError."""
        *others, last = self._hosts
        for host in others:
            with suppress(*CONNECTION_ERRORS):
                return await self._connect_to(host)
        return await self._connect_to(last)

    async def _connect_to(self, host: Host) -> Session:
        try:
            sql = await asyncpg.connect(
                self.url.for_driver,
                host=host.name,
                port=host.port,
                timeout=self.url.connect_seconds,
                connection_class=Session,
                statement_cache_size=_KEPT_STATEMENTS,
                max_cached_statement_lifetime=0,
            )
        except asyncpg.ClientConfigurationError as error:
            cause = error.args[0].partition("\n")[0]
            raise SetupError(
                f"STEPWELL_DATABASE_URL cannot be used. Correct this: {cause}."
            ) from None
        except BaseException:
            self._hosts.remove(host)
            self._hosts.append(host)
            raise
        sql.hints = []
        # asyncpg has no public way to its socket.
        transport: asyncio.Transport = sql._transport  # type: ignore[attr-defined]
        _keep_alive(transport.get_extra_info("socket"), self.url.keepalives)
        return sql


def _keep_alive(stream: socket.socket, keepalives: Keepalives) -> None:
    """Have the kernel close a connection whose packets no longer arrive."""
    if stream.family == socket.AF_UNIX:
        return
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, keepalives.is_on)
    for name, value in {
        "TCP_KEEPIDLE": keepalives.idle_seconds,
        "TCP_KEEPINTVL": keepalives.interval_seconds,
        "TCP_KEEPCNT": keepalives.count,
        "TCP_USER_TIMEOUT": keepalives.unacknowledged_milliseconds,
    }.items():
        if hasattr(socket, name):  # Only Linux has them all.
            stream.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
