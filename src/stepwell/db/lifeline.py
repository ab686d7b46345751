"""Closing connections that have gone silent, so that their borrowers do not wait for ever.

TCP's keepalives reach only as far as the next proxy or pooler, and a limit on every statement would
end long ones that are well. So when a loan lasts, a new connection asks the server about it.
"""

import asyncio
import time
from collections.abc import Collection
from weakref import WeakSet

import asyncpg
import structlog

from stepwell.db.connecting import CONNECTION_ERRORS, Connector, Session

log = structlog.get_logger()

ROUND_SECONDS = 5.0
"""The pause between rounds, and the age at which a loan is looked into."""
UNHEARD_SECONDS = 20.0
"""The time for which the server and a borrower may each be waiting for the other."""

_WAITS_FOR_CLIENT = """
    SELECT pid, coalesce(
        wait_event_type = 'Client' AND state_change < now() - make_interval(secs => $2), false
    ) AS waits
    FROM pg_stat_activity WHERE pid = ANY($1)
"""


class Lifeline:
    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._sessions: WeakSet[Session] = WeakSet()

    async def session(self) -> Session:
        self._sessions.add(session := await self._connector.session())
        return session

    async def watch(self) -> None:
        """Close each connection that two rounds in a row find lost.

        One round can be wrong, since this process may itself have been paused in it.
        """
        suspects: set[tuple[Session, float]] = set()
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            before = time.monotonic() - ROUND_SECONDS
            long = {each: since for each, since in self._lent().items() if since < before}
            lost = {(each, long[each]) for each in await self._lost_among(long)} if long else set()
            if twice := lost & suspects & self._lent().items():
                self._close([each for each, _ in twice])
            suspects = lost

    def _lent(self) -> dict[Session, float]:
        return {each: each.loan.since for each in self._sessions if each.loan.since is not None}

    async def _lost_among(self, sessions: Collection[Session]) -> list[Session]:
        pids = [each.backend_pid for each in sessions]
        try:
            sql = await self._connector.connect()
            try:
                seconds = self._connector.url.connect_seconds
                rows = await sql.fetch(_WAITS_FOR_CLIENT, pids, UNHEARD_SECONDS, timeout=seconds)
            finally:
                sql.terminate()
        except OSError:
            return list(sessions)
        except (*CONNECTION_ERRORS, asyncpg.PostgresError):  # It answers, if only to refuse.
            return []
        waits = {row["pid"]: row["waits"] for row in rows}
        return [
            each
            for each in sessions
            if each.backend_pid not in waits or (each.is_waiting and waits[each.backend_pid])
        ]

    def _close(self, lost: Collection[Session]) -> None:
        """Close the lost connections, and also the unused ones, which took the same path."""
        log.warning("Connections to PostgreSQL have gone silent, and are closed", count=len(lost))
        for each in list(self._sessions):
            if each in lost or each.loan.since is None:
                each.terminate()
