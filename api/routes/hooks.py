"""Managing an automation's inbound address. What arrives there is in `inbound.py`."""

from fastapi import Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.core.definitions.base import Name
from stepwell.db.paging import Page
from stepwell.resources.hooks import service
from stepwell.resources.hooks.service import DropView, HookView

router = router_for("Inbound triggers")


@router.post("/automations/{name}/hook/rotate", response_model=HookView)
async def rotate_hook_key(backend: Services, caller: Caller, name: Name) -> Response:
    return answer(await service.rotate_key(backend, caller, name))


@router.post("/automations/{name}/hook/capture", response_model=HookView)
async def capture_test_event(backend: Services, caller: Caller, name: Name) -> Response:
    """The next event within ten minutes overwrites the demo data."""
    return answer(await service.capture(backend, caller, name))


@router.post("/automations/{name}/hook/reset", response_model=HookView)
async def reset_polling(backend: Services, caller: Caller, name: Name) -> Response:
    """Forget the cursor and the ids that were seen, as for another source."""
    return answer(await service.reset_polling(backend, caller, name))


@router.get("/automations/{name}/hook/dropped", response_model=Page[DropView])
async def list_dropped_deliveries(
    backend: Services, caller: Caller, name: Name, window: Paging
) -> Response:
    """The latest hundred, and why each made no run."""
    return answer(await service.list_dropped(backend, caller, name, window))
