"""Migrating the database, by applying numbered SQL files in order."""

from datetime import datetime
from importlib.resources import files

from stepwell.core.errors import SetupError
from stepwell.db.database import Database, Sql

_LOCK = 0x5739_0001


def _migrations() -> dict[int, str]:
    scripts = list((files("stepwell.db") / "migrations").iterdir())
    known = dict(sorted((int(each.name.split("_")[0]), each.read_text()) for each in scripts))
    assert len(known) == len(scripts), "two migrations have the same number"
    return known


async def migrate(database: Database) -> list[int]:
    """Apply the missing migrations, all or nothing, and return their numbers."""
    async with database.transaction() as sql:
        await sql.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)
        await sql.execute(
            """
            CREATE TABLE IF NOT EXISTS schema_migrations (
                number integer PRIMARY KEY,
                applied_at timestamptz NOT NULL DEFAULT now()
            )
            """
        )
        missing = await _missing(sql)
        for number, script in missing.items():
            await sql.execute(script)
            await sql.execute("INSERT INTO schema_migrations (number) VALUES ($1)", number)
    return list(missing)


async def require_current(sql: Sql) -> None:
    if not await sql.fetchval("SELECT to_regclass('schema_migrations')") or await _missing(sql):
        raise SetupError("The database is not up to date. Run `stepwell migrate` first.")


async def applied_at(sql: Sql, number: int) -> datetime | None:
    """Return when a migration was applied, or None if it has not been."""
    if not await sql.fetchval("SELECT to_regclass('schema_migrations')"):
        return None
    query = "SELECT applied_at FROM schema_migrations WHERE number = $1"
    moment: datetime | None = await sql.fetchval(query, number)
    return moment


async def _missing(sql: Sql) -> dict[int, str]:
    known = _migrations()
    applied = {row["number"] for row in await sql.fetch("SELECT number FROM schema_migrations")}
    if applied - known.keys():
        raise SetupError("A later version of Stepwell wrote this database. Upgrade Stepwell.")
    return {number: script for number, script in known.items() if number not in applied}
