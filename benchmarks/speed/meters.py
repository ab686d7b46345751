"""What the contenders use up."""

from collections import Counter
from contextlib import asynccontextmanager, suppress

import asyncpg
import psutil

from stepwell.db.changes import CHANNEL

_WRITTEN = """
    SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint AS commits,
        (pg_current_wal_lsn() - '0/0')::float / 1000 AS wal
"""
_ANNOUNCERS = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = 20 AND granted"


class HintBatches:
    """Counts the batches of hints. Each takes a transaction id, but changes and flushes nothing."""

    def __init__(self):
        self.by_sender = Counter()
        self._last = None

    def _hear(self, _connection, pid, _channel, payload):
        transaction = payload.partition(" ")[0]
        self.by_sender[pid] += transaction != self._last
        self._last = transaction

    @asynccontextmanager
    async def counting(self, stack):
        connection = await asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"])
        try:
            await connection.add_listener(CHANNEL, self._hear)
            yield self
        finally:
            connection.terminate()


def meters(stack, hint_batches):
    """PostgreSQL's commits and kB of WAL so far, and milliseconds of CPU.

    Only `machine` has the sandboxes, which nobody here reaps, and the benchmark itself.
    """
    times = psutil.cpu_times()
    used = Counter(dict(stack.sql(_WRITTEN)[0]))
    used["commits"] -= sum(hint_batches.by_sender[pid] for (pid,) in stack.sql(_ANNOUNCERS))
    used["machine"] = 1000 * (times.user + times.nice + times.system + times.irq + times.softirq)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            name = process.name() if process.name() in ("postgres", "temporal") else "engine"
            used[name] += 1000 * sum(process.cpu_times()[:4])
    return used
