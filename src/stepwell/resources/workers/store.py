"""Stores the lanes that workers must poll, and the workers that are up."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from stepwell.core.fairness import Priority, Share
from stepwell.db.database import Sql
from stepwell.db.rows import Row

_IS_UP = "seen_at > now() - interval '45 seconds'"
"""Workers report every 10 s, so one that is silent for this long is gone."""
_UP_SINCE = f"(SELECT min(up_since) FROM workers WHERE {_IS_UP})"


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
        DELETE FROM lanes
        WHERE used_at < now() - $1::interval AND {_UP_SINCE} < now() - $1::interval
        """,
        unused_for,
    )


async def report_up(sql: Sql, id_: UUID, queues: Collection[str]) -> None:
    await sql.execute(
        f"""
        INSERT INTO workers (id, queues, up_since) VALUES ($1, $2, coalesce({_UP_SINCE}, now()))
        ON CONFLICT (id) DO UPDATE SET seen_at = now(), up_since = excluded.up_since
        """,
        id_,
        queues,
    )
    await sql.execute(f"DELETE FROM workers WHERE NOT {_IS_UP}")


async def up_since(sql: Sql) -> datetime | None:
    """Return the time since which some worker has always been up, or None during an outage."""
    since: datetime | None = await sql.fetchval(f"SELECT {_UP_SINCE}")
    return since


def count_polling(queue: str) -> str:
    """Return SQL for the number of workers that poll a task queue."""
    return f"(SELECT count(*) FROM workers WHERE '{queue}' = ANY(queues) AND {_IS_UP})"
