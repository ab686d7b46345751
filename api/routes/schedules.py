"""Routes that show and operate a schedule, or the schedule trigger of an automation."""

from typing import Annotated

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services, Starter
from stepwell.api.responses import answer
from stepwell.core.access import Kind
from stepwell.core.base_definition import Name
from stepwell.core.model import Model, Time
from stepwell.db.paging import Page
from stepwell.resources.timers import service
from stepwell.resources.timers.service import FiringView, TimerView, Times

router = router_for("Schedules")


class BackfillRequest(Model):
    start: Time
    end: Time


def _add_routes(kind: Kind, path: str) -> None:
    @router.get(f"{path}/next", response_model=Times, name=f"list_next_times_of_{kind}")
    async def next_times(
        backend: Services,
        caller: Caller,
        name: Name,
        after: Time | None = None,
        count: Annotated[int, Query(ge=1, le=1000)] = 10,
    ) -> Response:
        return answer(await service.next_times(backend, caller, kind, name, after, count))

    @router.get(f"{path}/firings", response_model=Page[FiringView], name=f"list_firings_of_{kind}")
    async def firings(backend: Services, caller: Caller, name: Name, window: Paging) -> Response:
        return answer(await service.list_firings(backend, caller, kind, name, window))

    @router.post(f"{path}/pause", response_model=TimerView, name=f"pause_{kind}")
    async def pause(backend: Services, caller: Caller, name: Name) -> Response:
        return answer(await service.set_paused(backend, caller, kind, name, is_paused=True))

    @router.post(f"{path}/resume", response_model=TimerView, name=f"resume_{kind}")
    async def resume(backend: Services, caller: Caller, name: Name) -> Response:
        return answer(await service.set_paused(backend, caller, kind, name, is_paused=False))

    @router.post(f"{path}/trigger", response_model=FiringView, name=f"trigger_{kind}")
    async def trigger(backend: Services, starter: Starter, name: Name) -> Response:
        return answer(await service.trigger(backend, kind, name, starter.start(None)))

    @router.post(f"{path}/backfill", response_model=Page[FiringView], name=f"backfill_{kind}")
    async def backfill(
        backend: Services, caller: Caller, name: Name, body: BackfillRequest
    ) -> Response:
        """Fire each past time in the range that has not started anything yet."""
        return answer(await service.backfill(backend, caller, kind, name, body.start, body.end))


_add_routes(Kind.SCHEDULE, "/schedules/{name}")
_add_routes(Kind.AUTOMATION, "/automations/{name}/schedule")
