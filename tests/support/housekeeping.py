"""Keeping the shared stack as a test found it.

Whatever a test leaves running would go on acting during later tests: it would publish events,
send notices, fill the overview, and call a port that another test's receiver has by then. So that
is stopped here, and no test needs a `finally` for it. What changes how the whole instance behaves
belongs on a stack of the test's own, and fails the test if it is left behind.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import asyncpg

from stepwell.core.phrases import plural

_OPEN = "status IN ('PENDING', 'PROCESSING') AND created_at >= $1"
# What starts work comes before the work, so that nothing begins after it has been swept up.
_LEFTOVERS = f"""
    SELECT 'definition' AS sort, kind, name FROM definitions d
    WHERE deleted_at IS NULL AND updated_at >= $1 AND (
        kind = 'event'
        OR kind IN ('agent', 'project') AND spec::text LIKE '%"shared":true%'
        OR EXISTS (SELECT FROM timers WHERE definition_id = d.id AND rule IS NOT NULL)
    )
    UNION ALL SELECT 'preferences', NULL, NULL FROM notification_preferences
    UNION ALL SELECT 'work', 'run', id::text FROM runs WHERE {_OPEN}
    UNION ALL SELECT 'work', 'job', id::text FROM jobs WHERE {_OPEN}
    UNION ALL SELECT 'work', 'webhook', id::text FROM deliveries WHERE {_OPEN}
    UNION ALL SELECT 'errand', kind, id::text FROM errands
    WHERE kind IN ('sync-subscription', 'read-toolset') AND failures > 0
    UNION ALL SELECT 'incident', NULL, id::text FROM incidents
    WHERE resolved_at IS NULL AND opened_at >= $1
"""
_INSTANCE_WIDE = """
    SELECT kind || '/' || name, CASE WHEN kind = 'user' THEN spec::text END FROM definitions
    WHERE deleted_at IS NULL AND (
        kind = 'instance-policy' OR (kind, name) IN (('user', 'admin'), ('agent', 'designer'))
    )
    UNION ALL SELECT 'secret/' || name, NULL FROM secrets
    WHERE name LIKE '%-api-key' AND sealed IS NOT NULL
    UNION ALL SELECT 'a password for admin', NULL FROM passwords
    WHERE account_id = (SELECT id FROM definitions WHERE kind = 'user' AND name = 'admin')
    UNION ALL SELECT 'the table or view ' || relname, NULL FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v')
    UNION ALL SELECT 'the trigger ' || tgname || ' on ' || tgrelid::regclass, NULL FROM pg_trigger
    JOIN pg_class c ON c.oid = tgrelid
    WHERE NOT tgisinternal AND relnamespace = 'public'::regnamespace
    UNION ALL SELECT 'the constraint ' || conname, NULL FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace AND contype = 'c'
"""


class Housekeeping:
    """It has a thread and a connection of its own, since a browser takes the test's event loop."""

    def __init__(self, stack):
        self._stack = stack
        self._thread, self._runner = ThreadPoolExecutor(1), asyncio.Runner()
        self._sql = self._run(asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"]))
        self._settings = self._instance_wide()

    def tidy(self, since):
        """Stop all that has been set going since this time, and is still going."""
        self._stack.stop_others()
        send = self._stack.api.send
        # Any of these may have ended by itself meanwhile, so a refusal is no fault.
        for sort, kind, name in self._run(self._sql.fetch(_LEFTOVERS, since)):
            match sort:
                case "definition":
                    send("DELETE", f"/v1/{plural(kind)}/{name}")
                case "preferences":
                    self._run(self._sql.execute("DELETE FROM notification_preferences"))
                case "work":
                    send("POST", f"/v1/{plural(kind)}/{name}/cancel")
                case "errand":
                    self._run(self._sql.execute("DELETE FROM errands WHERE id = $1", name))
                case "incident":
                    send("POST", f"/v1/incidents/{name}/resolve")

    def changes_to_the_instance(self):
        """Name what has changed since the last call, so that only one test is blamed for it."""
        before, self._settings = self._settings, self._instance_wide()
        return sorted({name for name, _ in before ^ self._settings})

    def close(self):
        self._run(self._sql.close())
        self._thread.submit(self._runner.close).result()
        self._thread.shutdown()

    def _instance_wide(self):
        return set(map(tuple, self._run(self._sql.fetch(_INSTANCE_WIDE))))

    def _run(self, coroutine):
        return self._thread.submit(self._runner.run, coroutine).result()
