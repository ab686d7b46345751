"""The types of event that have been published or subscribed to."""

from stepwell.db.database import Sql

_MOST_PUBLISHED = 1000
# DISTINCT would read every event. This leaps along the index from one type to the next.
_IN_USE = f"""
    WITH RECURSIVE published AS (
        SELECT min(type) AS type FROM events
        UNION ALL
        SELECT (SELECT min(type) FROM events WHERE type > published.type)
        FROM published WHERE type IS NOT NULL
    )
    (SELECT type FROM published WHERE type IS NOT NULL LIMIT {_MOST_PUBLISHED})
    UNION SELECT type FROM subscriptions ORDER BY type
"""


async def in_use(sql: Sql) -> list[str]:
    return [row["type"] for row in await sql.fetch(_IN_USE)]
