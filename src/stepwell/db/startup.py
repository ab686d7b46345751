"""Checking the database when a process starts, and waiting for it if it is only away."""

import asyncio
import ssl
from contextlib import AsyncExitStack

import asyncpg
import structlog

from stepwell.core.errors import SetupError, Unavailable
from stepwell.db.connecting import CONNECTION_ERRORS, Connector, Session
from stepwell.db.database import Database
from stepwell.db.migrate import require_current

log = structlog.get_logger()

_PAUSE_SECONDS = 1
_LASTING_REFUSALS = (
    "rejected SSL upgrade",
    # PgBouncer gives one error code for everything, so only its words tell these from an outage.
    "authentication failed",
    "no such database",
    "no such user",
    "SSL required",
    "statement pooling mode",
    "unsupported startup parameter",
)


async def look_for(database: Database) -> None:
    """Check the database once. If it is away, keep it from use until this has succeeded."""
    try:
        await check_connection(database.connector, is_migrated=True)
    except Unavailable as error:
        log.warning("The process waits for PostgreSQL", cause=str(error))
        database.is_awaited = True
    else:
        database.is_awaited = False


async def wait_for(database: Database) -> None:
    """Go on looking for a database that `look_for` found to be away."""
    while database.is_awaited:
        await asyncio.sleep(_PAUSE_SECONDS)
        await look_for(database)


async def check_connection(connector: Connector, *, is_migrated: bool = False) -> None:
    """Raise SetupError for what the operator must correct, and Unavailable for what may pass."""
    try:
        async with AsyncExitStack() as stack:
            stack.callback((sql := await connector.connect()).terminate)
            stack.callback((other := await connector.connect()).terminate)
            async with asyncio.timeout(connector.url.connect_seconds):
                await _require_own_backends(sql, other)
                if (encoding := sql.get_settings().server_encoding) != "UTF8":
                    raise SetupError(
                        f"The database's encoding is {encoding}. Create one with UTF8."
                    )
                if is_migrated:
                    await require_current(sql)
    except (*CONNECTION_ERRORS, asyncpg.PostgresError) as error:
        raise _explained(error, connector) from None


async def _require_own_backends(first: Session, second: Session) -> None:
    """Refuse a pooler that lends its server connections by the transaction.

    Behind one, nothing hears notifications and no session keeps its limits. It shows when two
    clients take turns: they meet the same server process, or one client meets two.
    """
    seen: dict[Session, set[int]] = {first: set(), second: set()}
    for sql, other in [(first, second), (second, first)] * 3:
        # The unnamed statement, in a transaction, works behind any pooler.
        await sql.execute("BEGIN")
        query = await sql.prepare("SELECT pg_backend_pid()", name="")
        seen[sql].add(await query.fetchval())
        await sql.execute("COMMIT")
        if len(seen[sql]) > 1 or seen[sql] & seen[other]:
            raise SetupError(
                "STEPWELL_DATABASE_URL leads to a pooler in transaction mode. "
                "Use the pooler's session mode, or connect to PostgreSQL directly."
            )


def _explained(error: Exception, connector: Connector) -> Exception:
    cause = str(error).partition("\n")[0].rstrip(".") or "no answer"
    is_lasting = (
        isinstance(error, ssl.SSLCertVerificationError)
        or not isinstance(error, CONNECTION_ERRORS)
        or any(words in cause for words in _LASTING_REFUSALS)
    )
    if not is_lasting:
        return Unavailable(f"PostgreSQL cannot be reached: {cause}.")
    remedy = "Correct STEPWELL_DATABASE_URL."
    if connector.url.wants_channel_binding and isinstance(error, OSError):
        remedy = (
            "For channel_binding=require, the server must have a certificate for its name. "
            "Give its authority's file as sslrootcert in STEPWELL_DATABASE_URL."
        )
    return SetupError(f"The connection to PostgreSQL was refused: {cause}. {remedy}")
