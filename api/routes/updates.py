"""The route that streams live updates, as the console uses them."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from fastapi.responses import EventSourceResponse, StreamingResponse
from fastapi.sse import format_sse_event

from stepwell.api.auth import identify
from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Services
from stepwell.core.access import Principal
from stepwell.core.errors import Unauthenticated, Unavailable
from stepwell.core.jsonvalue import Json, to_text
from stepwell.resources.backend import Backend
from stepwell.resources.updates.service import counted_stream, hints_for

router = router_for("Updates")

_PAUSE_SECONDS = 0.25
"""The changes that come within this pause go out together."""
_KEEP_ALIVE_SECONDS = 15
"""An event is sent at least this often, since proxies close a connection that says nothing."""
_RECONNECT_MILLISECONDS = 500


async def _counted(backend: Services, caller: Caller) -> AsyncIterator[None]:
    """Refuse a stream too many, or else count this one until its response has ended."""
    with counted_stream(backend, caller):
        yield


@router.get("/updates", response_class=StreamingResponse, dependencies=[Depends(_counted)])
async def follow_updates(
    backend: Services,
    caller: Caller,
    request: Request,
    mark: Annotated[str, Header(alias="Last-Event-ID")] = "",
) -> Response:
    """Follow changes as server-sent events.

    `hints` is a list of `{kind, id}`, for the records that have changed. `reset` means that
    anything may have. `ended` means that the session or the key is good no more.
    """
    events = _events(backend, request, caller, mark)
    return EventSourceResponse(events, headers={"X-Accel-Buffering": "no"})


async def _events(
    backend: Backend, request: Request, caller: Principal, mark: str
) -> AsyncIterator[bytes]:
    changes, clock = backend.notifications.changes, asyncio.get_running_loop().time
    position, keep_alive_at = changes.position_of(mark), clock()
    while not changes.is_closed:
        batch = changes.since(position)
        position, mark, before = changes.position, changes.mark, caller
        try:
            caller, _ = await identify(backend, request, is_counted=False)
            hints = await hints_for(backend, caller, batch) if batch else []
        except Unauthenticated:
            yield _event("ended", {}, "")
            return
        except Unavailable:  # The client comes back with the last mark that it was given.
            return
        is_reset = batch is None or caller != before
        if is_reset or hints or clock() >= keep_alive_at:
            yield _event("reset", {}, mark) if is_reset else _event("hints", hints, mark)
            keep_alive_at = clock() + _KEEP_ALIVE_SECONDS
        await asyncio.sleep(_PAUSE_SECONDS)
        await changes.wait_beyond(position, keep_alive_at - clock())


def _event(name: str, data: Json, mark: str) -> bytes:
    return format_sse_event(
        event=name, data_str=to_text(data), id=mark, retry=_RECONNECT_MILLISECONDS
    )
