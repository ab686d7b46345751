"""Checks of PostgreSQL, and of what it holds."""

import asyncio
import time

import asyncpg

from stepwell.core.errors import SetupError
from stepwell.core.phrases import count
from stepwell.db.migrate import require_current
from stepwell.db.readiness import has_room
from stepwell.doctor.findings import Doubt, Fault
from stepwell.resources.backend import Backend
from stepwell.resources.recovery.store import key_ids

REMEDY = "See that PostgreSQL is running, and that STEPWELL_DATABASE_URL is right."

_OLDEST_VERSION = 14
_MOST_SKEW = 2
_FILES_SAMPLED = 5
_LATE = "now() - interval '2 minutes'"
_OPEN = "status IN ('PENDING', 'PROCESSING')"
_UNSTARTED = f"status = 'PENDING' AND NOT is_dispatched AND created_at < {_LATE}"
_STUCK = {
    "runs that never started": f"runs WHERE {_UNSTARTED}",
    "jobs that never started": f"jobs WHERE {_UNSTARTED}",
    "webhooks that never started": f"deliveries WHERE {_UNSTARTED}",
    "jobs whose worker is gone": f"jobs WHERE status = 'PROCESSING' AND lease_until < {_LATE}",
    "runs whose worker is gone": f"""
        runs r WHERE status = 'PROCESSING' AND EXISTS (
            SELECT FROM run_steps WHERE run_id = r.id AND path = ''
                AND status = 'PROCESSING' AND lease_until < {_LATE}
        )""",
    "events that were not passed on": f"events WHERE {_OPEN} AND created_at < {_LATE} "
    "AND id IN (SELECT subject FROM errands WHERE kind = 'fan-out')",
}
_SLOW = {
    "jobs that wait for a free worker": f"""
        jobs WHERE status = 'PENDING' AND (bucket IS NULL OR granted_at IS NOT NULL)
            AND greatest(scheduled_for, granted_at) < {_LATE}""",
    "webhooks that wait for a free worker": f"""
        deliveries WHERE {_OPEN} AND greatest(next_attempt_at, lease_until) < {_LATE}""",
    "background tasks that keep failing": "errands WHERE failures >= 5",
}


async def server(backend: Backend) -> str:
    try:
        sql = await asyncpg.connect(backend.settings.database_url.get_secret_value())
    except ValueError:  # Its message quotes the part that it could not read: often the password.
        raise Fault(
            "STEPWELL_DATABASE_URL is not a valid URL.",
            "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode the password.",
        ) from None
    except asyncpg.PostgresError as error:
        raise Fault(f"PostgreSQL refused the connection: {error}.", REMEDY) from None
    except OSError as error:
        raise Fault(f"PostgreSQL cannot be reached ({type(error).__name__}).", REMEDY) from None
    try:
        version, settings = sql.get_server_version().major, sql.get_settings()
        if version < _OLDEST_VERSION:
            raise Fault(f"This is PostgreSQL {version}.", f"Use {_OLDEST_VERSION} or later.")
        if settings.server_encoding != "UTF8":
            raise Fault(
                f"The database's encoding is {settings.server_encoding}.", "Create one with UTF8."
            )
        if await sql.fetchval("SHOW transaction_read_only") == "on":
            raise Fault("The database is read-only.", "Connect to the primary, not to a standby.")
        if not await has_room(sql):
            raise Fault("PostgreSQL's disk is full.", "Free some space on it, or enlarge it.")
    finally:
        sql.terminate()
    return f"PostgreSQL {version} answers."


async def migrations(backend: Backend) -> str:
    try:
        await require_current(backend.db)
    except SetupError as error:
        message, _, remedy = str(error).partition(". ")
        raise Fault(f"{message}.", remedy) from None
    return "The database is up to date."


async def clock(backend: Backend) -> str:
    async with backend.db.connection() as sql:
        asked = time.time()
        theirs = await sql.fetchval("SELECT extract(epoch FROM clock_timestamp())::float")
        skew = max(asked - theirs, theirs - time.time(), 0)
    if skew > _MOST_SKEW:
        raise Fault(
            f"This machine's clock and PostgreSQL's are {skew:.0f} s apart.",
            "Run NTP on both. Waits and expiry times are wrong by as much.",
        )
    return f"It is within {_MOST_SKEW} s of PostgreSQL's."


async def keys(backend: Backend) -> str:
    async with backend.db.connection() as sql:
        used = await key_ids(sql)
    keyring = backend.keyring
    if lacking := used - {keyring.current_id, *keyring.retired_ids}:
        raise Fault(
            f"Stored data is encrypted with key {', '.join(sorted(lacking))}, which is not here.",
            "Add it to STEPWELL_ENCRYPTION_KEYS. A key's id is the start of its SHA-256.",
        )
    return f"Stored data needs {count(len(used), 'key')}, and none is missing."


async def work(backend: Backend) -> str:
    if stuck := await _counted(backend, _STUCK):
        raise Fault(stuck, "See to the workers and Temporal. It goes on by itself once they run.")
    if slow := await _counted(backend, _SLOW):
        raise Doubt(slow, "Read the workers' logs, and add workers if they are all busy.")
    return "Nothing is stuck."


async def _counted(backend: Backend, queries: dict[str, str]) -> str:
    found = []
    async with backend.db.connection() as sql:
        for what, rows in queries.items():
            [(number, example)] = await sql.fetch(f"SELECT count(*), min(id::text) FROM {rows}")
            found += [f"There are {what}: {number}, such as {example}."] * bool(number)
    return " ".join(found)


async def files(backend: Backend) -> str:
    """The oldest and the newest show a wrong location, or a restore that left the files out."""
    ends = (
        f"({query} ORDER BY seq {order} LIMIT {_FILES_SAMPLED})"
        for order in ("ASC", "DESC")
        for query in (
            "SELECT blob_id FROM files WHERE expires_at IS NULL AND size > 0",
            "SELECT v.id FROM storage_entries e JOIN storage_versions v "
            "ON v.entry_id = e.id AND v.number = e.version WHERE size > 0",
        )
    )
    async with backend.db.connection() as sql:
        ids = [row[0] for row in await sql.fetch(" UNION ".join(ends))]
    reads = await asyncio.gather(
        *(backend.blobs.read(id_, 0, 1) for id_ in ids), return_exceptions=True
    )
    if missing := sum(isinstance(each, Exception) for each in reads):
        raise Fault(
            f"The content of {missing} of {count(len(ids), 'sampled file')} cannot be read.",
            "Give every process the same STEPWELL_STORAGE, or restore the files from a backup.",
        )
    return f"{count(len(ids), 'sampled file')} can be read." if ids else "There are none yet."
