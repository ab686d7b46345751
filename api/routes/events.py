"""Routes that publish, list and replay events."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Portioning, Services, Starter, Wait
from stepwell.api.responses import answer
from stepwell.core.events import EventRequest, EventType
from stepwell.core.model import Time
from stepwell.db.paging import Page
from stepwell.resources.events.types import EventTypeView, list_types
from stepwell.resources.subscriptions import history as service
from stepwell.resources.subscriptions.history import EventSummary, EventView

router = router_for("Events")


@router.post("/events", response_model=EventView, status_code=202)
async def publish_event(backend: Services, starter: Starter, body: EventRequest) -> Response:
    id_ = await service.publish(backend, body, starter.start(None))
    return answer(await service.get(backend, starter.caller, id_), 202)


@router.get("/event-types", response_model=Page[EventTypeView])
async def list_event_types(backend: Services, caller: Caller, portion: Portioning) -> Response:
    """List the platform's event types, and the custom ones that are published or subscribed to."""
    return answer(portion.of(await list_types(backend, caller)))


@router.get("/event-history", response_model=Page[EventSummary])
async def list_event_history(
    backend: Services,
    caller: Caller,
    window: Paging,
    metadata: Annotated[
        list[str], Query(default_factory=list, description="KEY=VALUE. All must match.")
    ],
    type: EventType | None = None,
    since: Time | None = None,
) -> Response:
    pairs = [each.partition("=")[::2] for each in metadata]
    return answer(await service.list_events(backend, caller, window, type, pairs, since))


@router.get("/event-history/{id}", response_model=EventView)
async def get_event_history_entry(
    backend: Services, caller: Caller, id: UUID, wait: Wait = 0
) -> Response:
    return answer(await service.get(backend, caller, id, wait))


@router.post("/event-history/{id}/replay", response_model=EventView, status_code=202)
async def replay_event(
    backend: Services,
    starter: Starter,
    id: UUID,
    only: Annotated[
        list[str],
        Query(default_factory=list, description="Subscriptions that alone are to hear it."),
    ],
) -> Response:
    """Publish an event again, and answer with its new entry in the history."""
    replay_id = await service.replay(backend, id, starter.start(None), only)
    return answer(await service.get(backend, starter.caller, replay_id), 202)
