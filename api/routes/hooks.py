"""Routes that manage an automation's inbound address. `inbound.py` handles what arrives there."""

from typing import Annotated
from uuid import UUID

from fastapi import Depends, Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services, window_of
from stepwell.api.responses import answer
from stepwell.core.base_definition import Name
from stepwell.core.triggers.pipeline import Stage
from stepwell.db.paging import Page, Window
from stepwell.resources.hooks import dropped as drops
from stepwell.resources.hooks import service
from stepwell.resources.hooks.dropped import DropView
from stepwell.resources.hooks.service import HookView

router = router_for("Inbound triggers")

_DROPPED = "/automations/{name}/hook/dropped"
_Batch = Annotated[Window, Depends(window_of(500, 500))]


@router.post("/automations/{name}/hook/rotate", response_model=HookView)
async def rotate_hook_key(backend: Services, caller: Caller, name: Name) -> Response:
    return answer(await service.rotate_key(backend, caller, name))


@router.post("/automations/{name}/hook/capture", response_model=HookView)
async def capture_test_event(backend: Services, caller: Caller, name: Name) -> Response:
    """Have the next event within ten minutes overwrite the demo data."""
    return answer(await service.capture(backend, caller, name))


@router.post("/automations/{name}/hook/reset", response_model=HookView)
async def reset_polling(backend: Services, caller: Caller, name: Name) -> Response:
    """Forget the cursor and the ids that were seen, as for another source."""
    return answer(await service.reset_polling(backend, caller, name))


@router.get(_DROPPED, response_model=Page[DropView])
async def list_dropped_deliveries(
    backend: Services,
    caller: Caller,
    name: Name,
    window: Paging,
    stage: Stage | None = None,
    kept: Annotated[bool | None, Query(description="Whether it can be replayed.")] = None,
) -> Response:
    """List the deliveries and polled items that made no run, newest first, with the reasons."""
    return answer(await drops.list_dropped(backend, caller, name, stage, kept, window))


@router.post(f"{_DROPPED}/replay", response_model=Page[DropView])
async def replay_dropped_deliveries(
    backend: Services, caller: Caller, name: Name, window: _Batch, stage: Stage | None = None
) -> Response:
    """Put the kept drops through the trigger again, oldest first. `nextCursor` leads to more."""
    return answer(await drops.REPLAY.page(backend, caller, name, stage, window))


@router.post(f"{_DROPPED}/discard", response_model=Page[DropView])
async def discard_dropped_deliveries(
    backend: Services, caller: Caller, name: Name, window: _Batch, stage: Stage | None = None
) -> Response:
    """Give up the kept drops, oldest first. `nextCursor` leads to more."""
    return answer(await drops.DISCARD.page(backend, caller, name, stage, window))


@router.post(f"{_DROPPED}/{{id}}/replay", response_model=DropView)
async def replay_dropped_delivery(
    backend: Services, caller: Caller, name: Name, id: UUID
) -> Response:
    """Put a drop through the trigger again. If that drops it too, it stays, with the new reason."""
    return answer(await drops.REPLAY.one(backend, caller, name, id))


@router.post(f"{_DROPPED}/{{id}}/discard", response_model=DropView)
async def discard_dropped_delivery(
    backend: Services, caller: Caller, name: Name, id: UUID
) -> Response:
    """Give up a drop, so that it never runs."""
    return answer(await drops.DISCARD.one(backend, caller, name, id))
