"""Hearing that an execution has ended or a record has changed, from whichever process did it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.db import changes
from stepwell.db.database import CONNECTION_ERRORS

CHANNEL = "stepwell_ended"


class Notifications:
    """Listens to PostgreSQL, and wakes the requests that wait for an execution to end.

    A notification is only a hint: whoever is woken reads the row.
    """

    def __init__(self, url: str) -> None:
        self.changes = changes.Changes()
        self._stopped = asyncio.Event()
        self._url = url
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
        """Listen until cancelled, and connect again whenever the connection is lost."""
        try:
            while True:
                with suppress(*CONNECTION_ERRORS):
                    await self._listen_until_disconnected()
                await asyncio.sleep(1)
        finally:
            self._stopped.set()
            self.changes.close()
            self._wake_all()

    async def _listen_until_disconnected(self) -> None:
        connection = await asyncpg.connect(self._url, timeout=5)
        try:
            await connection.add_listener(CHANNEL, self._on_notification)
            # Behind a pooler, the connection's own idea of this is the pooler's invention.
            own_pid = await connection.fetchval("SELECT pg_backend_pid()")
            await connection.add_listener(changes.CHANNEL, partial(self._on_change, own_pid))
            await connection.execute("SELECT announce('listening', '')")
            self._wake_all()  # They may have ended while nobody was listening.
            while True:
                await asyncio.sleep(2)
                await connection.execute("SELECT 1", timeout=5)
        finally:
            connection.terminate()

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
