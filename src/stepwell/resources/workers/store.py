"""Stores the lanes that workers must poll, and since when some worker has been up."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from stepwell.core.fairness import Priority, Share
from stepwell.db.database import Sql
from stepwell.db.rows import Row

_LONGEST_SILENCE = "interval '45 seconds'"
"""Workers report every 10 s, so a silence of this length is an outage."""


@dataclass(frozen=True)
class LaneRow(Row):
    QUERY = "SELECT queue, share_key, priority FROM lanes"

    queue: str
    share_key: str
    priority: Priority


async def use_lane(sql: Sql, queue: str, share: Share) -> None:
    await sql.execute(
        """
        INSERT INTO lanes (queue, share_key, priority) VALUES ($1, $2, $3)
        ON CONFLICT (queue, share_key) DO UPDATE SET priority = $3, used_at = now()
        """,
        queue,
        share.key,
        share.priority,
    )


async def lanes_of(sql: Sql, queues: Collection[str]) -> list[LaneRow]:
    return await LaneRow.all(sql, f"{LaneRow.QUERY} WHERE queue = ANY($1)", queues)


async def keep_lane(sql: Sql, queue: str, share_key: str) -> None:
    await sql.execute(
        """
        UPDATE lanes SET used_at = now()
        WHERE queue = $1 AND share_key = $2 AND used_at < now() - interval '1 minute'
        """,
        queue,
        share_key,
    )


async def drop_lanes(sql: Sql, unused_for: timedelta) -> None:
    """Drop the lanes that have not been used for so long. The time of an outage does not count."""
    await sql.execute(
        f"""
        DELETE FROM lanes USING uptime
        WHERE greatest(used_at, since) < now() - $1::interval
            AND seen_at > now() - {_LONGEST_SILENCE}
        """,
        unused_for,
    )


async def report_up(sql: Sql) -> None:
    await sql.execute(
        f"""
        INSERT INTO uptime AS u (since, seen_at) VALUES (now(), now())
        ON CONFLICT (is_only) DO UPDATE SET seen_at = now(),
            since = CASE WHEN u.seen_at > now() - {_LONGEST_SILENCE} THEN u.since ELSE now() END
        """
    )


async def up_since(sql: Sql) -> datetime | None:
    """Return the time since which some worker has always been up, or None during an outage."""
    query = f"SELECT since FROM uptime WHERE seen_at > now() - {_LONGEST_SILENCE}"
    since: datetime | None = await sql.fetchval(query)
    return since
