"""Routes for the caller's notification preferences and system messages."""

from uuid import UUID

from fastapi import Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Services
from stepwell.api.responses import answer
from stepwell.core.model import Model
from stepwell.db.paging import Page
from stepwell.resources.notifications import service
from stepwell.resources.notifications.store import IntermediateAttempts, Preferences, SystemMessage

router = router_for("Notifications")


class PreferencesRequest(Model):
    system_messages: bool = False
    email: bool = False
    intermediate_attempts: IntermediateAttempts = "digest"
    """What to send for failures that are retried: nothing, a digest every 15 minutes, or each."""


@router.get("/me/notifications", response_model=Preferences)
async def get_notification_preferences(backend: Services, caller: Caller) -> Response:
    return answer(await service.get_preferences(backend, caller))


@router.put("/me/notifications", response_model=Preferences)
async def set_notification_preferences(
    backend: Services, caller: Caller, body: PreferencesRequest
) -> Response:
    return answer(await service.set_preferences(backend, caller, Preferences.of(body.model_dump())))


@router.get("/me/messages", response_model=Page[SystemMessage])
async def list_system_messages(
    backend: Services, caller: Caller, window: Paging, unread: bool | None = None
) -> Response:
    return answer(await service.list_messages(backend, caller, window, unread))


@router.post("/me/messages/{id}/read", response_model=SystemMessage)
async def mark_system_message_read(backend: Services, caller: Caller, id: UUID) -> Response:
    return answer(await service.mark_read(backend, caller, id))
