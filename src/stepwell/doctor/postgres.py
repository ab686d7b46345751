"""Checks of PostgreSQL, and of what it holds."""

import asyncio
import time

from stepwell.core.errors import SetupError
from stepwell.core.limits import MIB
from stepwell.core.phrases import count
from stepwell.db.migrate import require_current
from stepwell.db.server import describe_server, epoch_time
from stepwell.db.startup import check_connection
from stepwell.doctor.findings import Caution, Fault
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.incidents import store as incident_store
from stepwell.resources.overview import health_store
from stepwell.resources.overview.health_store import Overdue
from stepwell.resources.recovery.store import key_ids
from stepwell.resources.retention import size_store

REMEDY = "See that PostgreSQL is running, and that STEPWELL_DATABASE_URL is right."

_OLDEST_VERSION = 14
_MOST_SKEW = 2
_MOST_NAMED = 10
_NOTABLE_DAILY_GROWTH = 100 * MIB


async def server(backend: Backend) -> str:
    try:
        await check_connection(backend.db.connector)
    except SetupError as error:
        raise _as_fault(error) from None
    async with backend.db.connection() as sql:
        found = await describe_server(sql)
    if found.version < _OLDEST_VERSION:
        raise Fault(f"This is PostgreSQL {found.version}.", f"Use {_OLDEST_VERSION} or later.")
    if found.is_read_only:
        raise Fault("The database is read-only.", "Connect to the primary, not to a standby.")
    if found.is_full:
        raise Fault("PostgreSQL's disk is full.", "Free some space on it, or enlarge it.")
    return f"PostgreSQL {found.version} answers."


async def migrations(backend: Backend) -> str:
    try:
        async with backend.db.connection() as sql:
            await require_current(sql)
    except SetupError as error:
        raise _as_fault(error) from None
    return "The database is up to date."


def _as_fault(error: SetupError) -> Fault:
    """Split an error into its first sentence, which says what is wrong, and the remedy."""
    message, _, remedy = str(error).partition(". ")
    return Fault(f"{message}.", remedy)


async def clock(backend: Backend) -> str:
    async with backend.db.connection() as sql:
        asked = time.time()
        theirs = await epoch_time(sql)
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
    async with backend.db.connection() as sql:
        stuck, slow = await health_store.stuck_work(sql), await health_store.slow_work(sql)
    if stuck:
        raise Fault(
            _described(stuck),
            "See to the workers and Temporal. It goes on by itself once they run.",
        )
    if slow:
        raise Caution(
            _described(slow), "Read the workers' logs, and add workers if they are all busy."
        )
    return "Nothing is stuck."


def _described(overdue: list[Overdue]) -> str:
    return " ".join(
        f"There are {each.description}: {each.count}, such as {each.example_id}."
        for each in overdue
    )


async def files(backend: Backend) -> str:
    """Read the oldest and newest files, to find a wrong location or an incomplete restore."""
    async with backend.db.connection() as sql:
        ids = await health_store.sample_of_blobs(sql)
    reads = await asyncio.gather(
        *(backend.blobs.read(id_, 0, 1) for id_ in ids), return_exceptions=True
    )
    if missing := sum(isinstance(each, Exception) for each in reads):
        raise Fault(
            f"The content of {missing} of {count(len(ids), 'sampled file')} cannot be read.",
            "Give every process the same STEPWELL_STORAGE, or restore the files from a backup.",
        )
    return f"{count(len(ids), 'sampled file')} can be read." if ids else "There are none yet."


async def history(backend: Backend) -> str:
    async with backend.db.connection() as sql:
        size = await size_store.measure(sql)
        growth = await size_store.daily_growth(sql, size)
        days = (await definitions.policy(sql)).retention.history_days
    found = (
        f"History takes {size.database_bytes / MIB:,.1f} MB in PostgreSQL and "
        f"{size.file_bytes / MIB:,.1f} MB in file storage, "
        f"and grows by about {growth / MIB:,.1f} MB a day."
    )
    if days:
        return f"{found} It is kept for {count(days, 'day')}."
    found = f"{found} No retention is set, so none of it is removed."
    if growth > _NOTABLE_DAILY_GROWTH:
        raise Caution(found, "Set retention.historyDays in the instance policy.")
    return found


async def open_incidents(backend: Backend) -> str:
    async with backend.db.connection() as sql:
        incidents = await incident_store.all_open(sql)
    if not incidents:
        return "None is open."
    named = [f"{each.cause.headline}: {each.kind}/{each.name}." for each in incidents[:_MOST_NAMED]]
    raise Caution(
        " ".join([f"Open: {count(len(incidents), 'incident')}.", *named]),
        "Read them with `stepwell get incidents --open`.",
    )
