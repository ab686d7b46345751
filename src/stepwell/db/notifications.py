"""Hearing that an execution has ended or a record has changed, from whichever process did it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.db.announcer import report_lost_announcers
from stepwell.db.changes import CHANNEL, ENDED, RESET, Changes, changes_in
from stepwell.db.connecting import CONNECTION_ERRORS, Connector, Session

_ANSWER_SECONDS = 5


class Notifications:
    """Listens to PostgreSQL, and wakes the requests that wait for an execution to end.

    A notification is only a hint: whoever is woken reads the row.
    """

    def __init__(self, connector: Connector) -> None:
        self.changes = Changes()
        self._stopped = asyncio.Event()
        self._connector = connector
        self._waiters: dict[str, set[asyncio.Event]] = {}

    @property
    def has_stopped(self) -> bool:
        """Tell whether listening has ended, which means that the API is stopping."""
        return self._stopped.is_set()

    async def until_stopped(self) -> None:
        await self._stopped.wait()

    @contextmanager
    def watch(self, id_: UUID) -> Iterator[asyncio.Event]:
        event, waiters = asyncio.Event(), self._waiters.setdefault(str(id_), set())
        waiters.add(event)
        try:
            yield event
        finally:
            waiters.remove(event)
            if not waiters:
                del self._waiters[str(id_)]

    def wake(self, id_: str) -> bool:
        """Wake those who wait for an execution, and tell whether there are any."""
        for event in self._waiters.get(id_, ()):
            event.set()
        return id_ in self._waiters

    async def listen(self) -> None:
        """Listen until cancelled, and connect again when the connection is lost or read-only."""
        try:
            while True:
                with suppress(*CONNECTION_ERRORS, asyncpg.PostgresError):
                    await self._listen_until_disconnected()
                await asyncio.sleep(1)
        finally:
            self._stopped.set()
            self.changes.close()
            self._wake_all()

    async def _listen_until_disconnected(self) -> None:
        connection, is_listening = await self._connector.session(), False
        try:
            while True:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    await report_lost_announcers(connection)  # A read-only server refuses this.
                    if not is_listening:
                        await self._begin(connection)
                        is_listening = True
                await asyncio.sleep(1)
        finally:
            connection.terminate()

    async def _begin(self, connection: Session) -> None:
        await connection.add_listener(CHANNEL, partial(self._hear, connection.backend_pid))
        await connection.execute("SELECT announce('listening', '')")

    def _hear(self, own_pid: int, _: Any, pid: int, _channel: str, payload: object) -> None:
        changes = changes_in(str(payload))
        # Changes before this listener's own announcement may have been missed too.
        if pid == own_pid or changes[0].kind == RESET:
            self.changes.forget()
            self._wake_all()
        self.changes.add(changes)
        for each in changes:
            if each.kind == ENDED:
                self.wake(each.id)

    def _wake_all(self) -> None:
        for id_ in self._waiters:
            self.wake(id_)
