"""Whether commits take turns, and how soon a hint arrives: python -m benchmarks.updates"""

import asyncio
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from stepwell.db.database import Database
from tests.support.stack import Stack
from tests.support.updates import following

PROCESSES, CONNECTIONS, SECONDS = 4, 4, 5
FLUSH_MICROSECONDS = 20_000
HEADINGS = ["Hints", "Commits a second", "Waiting for the lock", "CPU of a commit, ms"]

_WAITING = """
    SELECT count(*) FROM pg_locks
    WHERE classid = 'pg_database'::regclass AND objid = 0 AND NOT granted
"""


async def _commit(url, is_gathered, barrier):
    async def keep_committing():
        number = 0
        while time.monotonic() < end:
            async with database.connection() as sql:
                await sql.execute("INSERT INTO probes DEFAULT VALUES")
            number += 1
        return number

    async with Database.open(url) as database, AsyncExitStack() as stack:
        if is_gathered:
            await stack.enter_async_context(database.announcer.gathering(lambda _: False))
        async with AsyncExitStack() as loans:
            for _ in range(CONNECTIONS):
                await loans.enter_async_context(database.connection())
        for _ in range(2):  # The meters are read in between.
            await asyncio.to_thread(barrier.wait)
        end = time.monotonic() + SECONDS
        commits = sum(await asyncio.gather(*(keep_committing() for _ in range(CONNECTIONS))))
        for _ in range(2):
            await asyncio.to_thread(barrier.wait)
        return commits


def commit(*arguments):
    return asyncio.run(_commit(*arguments))


def _cpu_seconds():
    """Of the writers, PostgreSQL and the API that listens."""
    children = psutil.Process().children(recursive=True)
    return sum(sum(each.cpu_times()[:4]) for each in children if each.name() != "temporal")


def commits(stack, is_gathered):
    """Several processes each write a row that is announced, again and again."""
    url, context = stack.server_env["STEPWELL_DATABASE_URL"], multiprocessing.get_context("spawn")
    with context.Manager() as shared, ProcessPoolExecutor(PROCESSES, context) as pool:
        barrier, samples = shared.Barrier(PROCESSES + 1, timeout=120), []
        writers = [pool.submit(commit, url, is_gathered, barrier) for _ in range(PROCESSES)]
        barrier.wait()
        before = _cpu_seconds()
        barrier.wait()
        while barrier.n_waiting < PROCESSES and not any(each.done() for each in writers):
            samples.append(stack.sql(_WAITING)[0][0])
            time.sleep(0.2)
        barrier.wait()
        used = _cpu_seconds() - before
        barrier.wait()
        number = sum(each.result() for each in writers)
    return [
        "Gathered" if is_gathered else "In each transaction",
        f"{number / SECONDS:.0f}",
        f"{sum(samples) / len(samples):.1f} of {PROCESSES * CONNECTIONS}",
        f"{1000 * used / number:.2f}",
    ]


def seconds_to_a_hint(api, updates):
    began = time.perf_counter()
    updates.hear("event", api.publish("CUSTOM_PING")["id"])
    return time.perf_counter() - began


def measure(stack):
    with following(stack.add_api()) as updates:
        delays = [seconds_to_a_hint(stack.api, updates) for _ in range(20)]
    print(f"From a request to its hint on another process: at most {max(delays):.2f} s")
    stack.stop_others()
    stack.sql("CREATE TABLE probes (id uuid DEFAULT gen_random_uuid())")
    stack.sql(
        "CREATE TRIGGER announce AFTER INSERT ON probes "
        "FOR EACH ROW EXECUTE FUNCTION announce_row('probe', 'id')"
    )
    stack.sql("ALTER ROLE CURRENT_USER SET commit_siblings = 0")
    for delay in (0, FLUSH_MICROSECONDS):
        stack.sql(f"ALTER ROLE CURRENT_USER SET commit_delay = {delay}")
        print(f"\n{PROCESSES} processes commit, with {delay / 1000:g} ms added to each flush\n")
        rows = [commits(stack, is_gathered) for is_gathered in (True, False)]
        for cells in (HEADINGS, ["---"] * len(HEADINGS), *rows):
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        stack = Stack.at_the_defaults(Path(folder, "data")).start()
        try:
            measure(stack)
        finally:
            stack.stop()
