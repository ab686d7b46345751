"""Measures the room that history takes, and how fast that grows."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.retention.store import HISTORY

_PERIOD = timedelta(hours=1)
_KEPT = timedelta(days=7)
_TABLES = ["payloads", *(table.name for table in HISTORY)]
# The sizes of tables come from their files, so no row is read for them. A table whose rows are
# deleted with those of history, such as a run's steps, is history too.
_MEASURE = """
    SELECT now() AS measured_at, (
        SELECT sum(pg_total_relation_size(id)) FROM (
            SELECT unnest($1::text[]::regclass[]) AS id
            UNION SELECT conrelid FROM pg_constraint
            WHERE confrelid = ANY($1::text[]::regclass[]) AND confdeltype = 'c'
        ) AS tables
    )::bigint AS database_bytes, (
        (SELECT coalesce(sum(size), 0) FROM files WHERE home = 'execution')
        + (SELECT coalesce(sum(blob_size), 0) FROM payloads WHERE blob_id IS NOT NULL)
    )::bigint AS file_bytes
"""


@dataclass(frozen=True)
class Size(Row):
    """The room that history took at one time, in PostgreSQL and in file storage."""

    QUERY = "SELECT measured_at, database_bytes, file_bytes FROM history_sizes"

    measured_at: datetime
    database_bytes: int
    file_bytes: int

    @property
    def total(self) -> int:
        return self.database_bytes + self.file_bytes


async def measure(sql: Sql) -> Size:
    return await Size.one(sql, _MEASURE, _TABLES)


async def latest(sql: Sql) -> Size | None:
    return await Size.first(sql, f"{Size.QUERY} ORDER BY measured_at DESC LIMIT 1")


async def record_if_due(sql: Sql) -> None:
    recent = "SELECT EXISTS (SELECT FROM history_sizes WHERE measured_at > now() - $1::interval)"
    if not await sql.fetchval(recent, _PERIOD):
        await sql.execute(f"INSERT INTO history_sizes {_MEASURE}", _TABLES)
        old = "DELETE FROM history_sizes WHERE measured_at < now() - $1::interval"
        await sql.execute(old, _KEPT)


async def daily_growth(sql: Sql, size: Size) -> int:
    """Return the bytes a day by which history grew to this size, over up to a week.

    Less than an hour counts as one, so that a burst just after the first start means little.
    """
    first = await Size.first(sql, f"{Size.QUERY} ORDER BY measured_at LIMIT 1") or size
    days = max(size.measured_at - first.measured_at, _PERIOD) / timedelta(days=1)
    return max(0, round((size.total - first.total) / days))
