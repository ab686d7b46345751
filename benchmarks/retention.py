"""How purging grows with the history: python -m benchmarks.retention [RUNS…]"""

import asyncio
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stepwell.adapters.settings import Settings
from stepwell.resources.backend import Backend
from stepwell.resources.retention.service import purge_history
from tests.support.stack import Stack
from tests.support.steps import set_

# Each has a step and a payload. One in a hundred has a recent retry, and so must stay.
LOAD = """
    WITH made AS (
        INSERT INTO runs (
            id, root_id, identity, definition_id, definition_version, executor_id, input_source,
            status, cause_type, depth, workflow_id, trace, created_at, finished_at
        )
        SELECT id, root, root, d.id_, 1, d.owner_id, 'demo',
            'FINISHED', 'api', 0, id::text, '', at, at
        FROM (SELECT id AS id_, owner_id FROM definitions WHERE name = $1) d,
            generate_series(1, $2::integer) n,
            LATERAL (SELECT lpad(to_hex(n), 32, '0') AS text) hex,
            LATERAL (SELECT md5(text)::uuid AS root) first,
            LATERAL (
                SELECT root AS id, now() - interval '100 days' + n * interval '1 s' AS at
                UNION ALL SELECT gen_random_uuid(), now() WHERE n % 100 = 0
            ) lineage
        RETURNING id
    ), steps AS (
        INSERT INTO run_steps (run_id, path, step_id, type, status, input_ids)
        SELECT id, '', 'a', 'set', 'FINISHED', '{}' FROM made
    )
    INSERT INTO payloads (id, execution_id, shown) SELECT id, id, '{"n":1}' FROM made
"""


async def purge(env):
    """The seconds that it took, and the longest for which it held a connection."""
    settings = Settings.load(
        database_url=env["STEPWELL_DATABASE_URL"], encryption_keys=env["STEPWELL_ENCRYPTION_KEYS"]
    )
    async with Backend.open(settings, env["TEMPORAL_ADDRESS"]) as backend:
        holds, connection = [], backend.db.connection

        @asynccontextmanager
        async def timed():
            taken = time.perf_counter()
            async with connection() as sql:
                yield sql
            holds.append(time.perf_counter() - taken)

        backend.db.connection = timed
        began = time.perf_counter()
        await purge_history(backend, 30 * 86400)
        return time.perf_counter() - began, max(holds)


def measure(stack, name, runs):
    stack.sql("TRUNCATE runs, payloads CASCADE")
    stack.sql(LOAD, name, runs)
    stack.sql("ANALYZE")
    seconds, longest = asyncio.run(purge(stack.server_env))
    assert stack.sql("SELECT count(*) FROM payloads")[0][0] == runs // 100 * 2
    print(f"{runs:>9,} runs: {seconds:6.1f} s, longest hold {longest * 1000:.0f} ms", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        stack = Stack.at_the_defaults(Path(folder, "data")).start()
        try:
            stack.sql("ALTER TABLE runs DISABLE TRIGGER announce")
            stack.sql("ALTER TABLE run_steps DISABLE TRIGGER announce")
            name = stack.api.automation(set_("a"))
            for runs in map(int, sys.argv[1:] or (100_000, 1_000_000)):
                measure(stack, name, runs)
        finally:
            stack.stop()
