"""Gathering the hints of a process's commits, and sending them together.

A transaction that notifies holds a lock on the whole server until its commit is on disk. A batch of
hints writes nothing else, so it waits for no disk, and the commits themselves take no such lock.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress

import asyncpg

from stepwell.db.changes import CHANNEL, ENDED, KEPT, RESET
from stepwell.db.connecting import CONNECTION_ERRORS, Connector, Session

PAUSE_SECONDS = 0.1
"""The least time between batches, unless an execution has ended that nobody here waits for."""
SILENCE_SECONDS = 10.0
"""PostgreSQL ends the connection of an announcer that is silent for this long."""
_PING_SECONDS = 2
_ANSWER_SECONDS = 5
_PAYLOAD_BYTES = 7900
"""A notification holds under 8,000 bytes, some of which name its transaction."""

_JOIN = """
    INSERT INTO announcers DEFAULT VALUES
    RETURNING id, pg_advisory_lock(20, id), set_config('idle_session_timeout', $1, false),
        set_config('synchronous_commit', 'off', false)
"""
_SEND = f"""
    SELECT pg_notify('{CHANNEL}', pg_current_xact_id()::text || ' ' || hints)
    FROM unnest($1::text[]) hints
"""
_PING = "DELETE FROM announcers WHERE false"
"""It writes nothing, but fails on a server that no longer takes writes."""
_LEAVE = "DELETE FROM announcers WHERE id = $1"
_REPORT_LOST = f"""
    DELETE FROM announcers WHERE pg_try_advisory_xact_lock(20, id)
    RETURNING announce('{RESET}', '')
"""


async def report_lost_announcers(sql: Session) -> None:
    """Have all listeners reset, if a process has gone without saying that it sent everything."""
    await sql.execute(_REPORT_LOST)


class Announcer:
    """Sends hints on a connection of its own.

    Transactions leave their hints to it only while it has that connection, since only then would
    its death be noticed. At other times, and in a process that never starts it, they notify.
    """

    def __init__(self, connector: Connector) -> None:
        self.is_gathering = False
        self.loans = 0
        """The number of lent connections that may still hand it hints."""
        self._connector = connector
        self._hints: dict[str, None] = {}
        self._has_missed = False
        self._is_stopping = False
        self._has_news = asyncio.Event()
        self._is_urgent = asyncio.Event()
        self._wake: Callable[[str], bool] = lambda _: False

    def add(self, hints: Iterable[str]) -> None:
        """Take the hints of a transaction that has committed."""
        for hint in hints:
            self._hints[hint] = None
            kind, _, id_ = hint.partition(" ")
            if kind == ENDED and not self._wake(id_):
                self._is_urgent.set()
        self._has_news.set()
        if len(self._hints) > KEPT:  # No listener would keep them.
            self.note_loss()

    def note_loss(self) -> None:
        """Have all listeners reset, because a change may have been made that has no hint."""
        self._hints.clear()
        self._has_missed = True
        self._has_news.set()

    @asynccontextmanager
    async def gathering(self, wake: Callable[[str], bool]) -> AsyncIterator[None]:
        """Gather hints for as long as this is entered, and then send the last of them.

        `wake` gets the id of each execution that ends, and tells whether anyone here waited for it.
        """
        self._wake = wake
        sending = asyncio.create_task(self._keep_sending())
        try:
            yield
        finally:
            self._is_stopping = True
            self._has_news.set()
            self._is_urgent.set()
            try:
                if self.is_gathering:
                    await asyncio.wait([sending], timeout=1)
            finally:
                sending.cancel()

    async def _keep_sending(self) -> None:
        while True:
            with suppress(*CONNECTION_ERRORS, asyncpg.PostgresError):
                await self._send_until_disconnected()
            if self._is_stopping:
                return
            await asyncio.sleep(1)

    async def _send_until_disconnected(self) -> None:
        sql = await self._connector.session()
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                id_ = await sql.fetchval(_JOIN, f"{SILENCE_SECONDS}s")
            sql.add_termination_listener(self._on_termination)
            self.is_gathering = True
            while not self._is_stopping:
                await _wait(self._has_news, _PING_SECONDS)
                async with asyncio.timeout(_ANSWER_SECONDS):
                    if self._has_news.is_set():
                        await self._send(sql)
                    else:
                        await sql.execute(_PING)
                if sql.is_closed():
                    return
                await _wait(self._is_urgent, PAUSE_SECONDS)
            self.is_gathering = False
            is_last = not self.loans
            await self._send(sql)
            if is_last:
                await sql.execute(_LEAVE, id_)
        finally:
            self.is_gathering = False
            sql.terminate()

    def _on_termination(self, _sql: object) -> None:
        self.is_gathering = False
        self._has_news.set()

    async def _send(self, sql: Session) -> None:
        # A reset stands for all that came before it.
        hints = [f"{RESET} "] if self._has_missed else self._hints
        self._hints, self._has_missed = {}, False
        self._has_news.clear()
        if not self._is_stopping:
            self._is_urgent.clear()
        try:
            if hints:
                await sql.execute(_SEND, list(_payloads(hints)))
        except BaseException:
            self.note_loss()
            raise


def _payloads(hints: Iterable[str]) -> Iterator[str]:
    """Join hints, one to a line, into as few notifications as will hold them."""
    lines: list[str] = []
    size = 0
    for hint in hints:
        length = len(hint.encode()) + 1
        if size + length > _PAYLOAD_BYTES:
            yield "\n".join(lines)
            lines, size = [], 0
        lines.append(hint)
        size += length
    yield "\n".join(lines)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
