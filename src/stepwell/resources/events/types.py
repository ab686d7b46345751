"""Lists the types of event that a caller can choose from."""

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.events import PlatformEvent, is_custom
from stepwell.core.view import View
from stepwell.db.paging import Page
from stepwell.resources.backend import Backend
from stepwell.resources.events import store


class EventTypeView(View):
    type: str
    is_custom: bool


async def list_types(backend: Backend, caller: Principal) -> Page[EventTypeView]:
    async with backend.db.connection() as sql:
        in_use = await store.types_in_use(sql)
    return Page(
        items=[
            EventTypeView(type=each, is_custom=is_custom(each))
            for each in dict.fromkeys([*PlatformEvent, *in_use])
            if caller.may(Action.READ, Resource(Kind.EVENT_TYPE, each))
        ]
    )
