"""The types of event that there are to choose from."""

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.events import PlatformEvent, is_custom
from stepwell.core.view import View
from stepwell.db.paging import Page
from stepwell.resources.backend import Backend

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


class EventTypeView(View):
    type: str
    is_custom: bool


async def list_types(backend: Backend, caller: Principal) -> Page[EventTypeView]:
    async with backend.db.connection() as sql:
        in_use = [row["type"] for row in await sql.fetch(_IN_USE)]
    return Page(
        items=[
            EventTypeView(type=each, is_custom=is_custom(each))
            for each in dict.fromkeys([*PlatformEvent, *in_use])
            if caller.may(Action.READ, Resource(Kind.EVENT_TYPE, each))
        ]
    )
