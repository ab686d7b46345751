"""What the contenders use up."""

from collections import Counter
from contextlib import suppress

import psutil

_WRITTEN = """
    SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint AS commits,
        (pg_current_wal_lsn() - '0/0')::float / 1000 AS wal
"""


def meters(stack):
    """PostgreSQL's commits and kB of WAL so far, and milliseconds of CPU.

    Only `machine` has the sandboxes, which nobody here reaps, and the benchmark itself.
    """
    times = psutil.cpu_times()
    used = Counter(dict(stack.sql(_WRITTEN)[0]))
    used["machine"] = 1000 * (times.user + times.nice + times.system + times.irq + times.softirq)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            name = process.name() if process.name() in ("postgres", "temporal") else "engine"
            used[name] += 1000 * sum(process.cpu_times()[:4])
    return used
