"""Hearing that an execution has ended or a record has changed, from whichever process did it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.db import changes
from stepwell.db.connecting import CONNECTION_ERRORS, Connector, Session
from stepwell.db.readiness import is_read_only

CHANNEL = "stepwell_ended"

_ANSWER_SECONDS = 5


class Notifications:
    """Listens to PostgreSQL, and wakes the requests that wait for an execution to end.

    A notification is only a hint: whoever is woken reads the row.
    """

    def __init__(self, connector: Connector) -> None:
        self.changes = changes.Changes()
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
                    if await is_read_only(connection):  # Changes are made elsewhere, if at all.
                        return
                    if not is_listening:
                        await self._begin(connection)
                        is_listening = True
                await asyncio.sleep(2)
        finally:
            connection.terminate()

    async def _begin(self, connection: Session) -> None:
        await connection.add_listener(CHANNEL, self._on_notification)
        on_change = partial(self._on_change, connection.backend_pid)
        await connection.add_listener(changes.CHANNEL, on_change)
        await connection.execute("SELECT announce('listening', '')")
        self._wake_all()  # They may have ended while nobody was listening.

    def _on_notification(self, _connection: Any, _pid: int, _channel: str, id_: object) -> None:
        self._wake(str(id_))

    def _on_change(self, own_pid: int, _: Any, pid: int, _channel: str, payload: object) -> None:
        if pid == own_pid:  # Changes before this listener's own announcement may have been missed.
            self.changes.forget()
        self.changes.add(str(payload))

    def _wake(self, id_: str) -> None:
        for event in self._waiters.get(id_, ()):
            event.set()

    def _wake_all(self) -> None:
        for id_ in self._waiters:
            self._wake(id_)
