"""Routes that send, list and act on outbound webhooks."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Admitted, Caller, Paging, Services, Starter, Wait
from stepwell.api.responses import answer, answer_start
from stepwell.core.status import Status
from stepwell.core.tools.webhooks import WebhookRequest
from stepwell.db.paging import Page
from stepwell.resources.deliveries import service
from stepwell.resources.deliveries.service import DeliverySummary, DeliveryView

router = router_for("Outbound webhooks")


@router.post("/webhooks", response_model=DeliveryView, status_code=202)
async def send_webhook(
    backend: Services, starter: Starter, body: WebhookRequest, admission: Admitted, wait: Wait = 0
) -> Response:
    id_ = await service.send(backend, body, starter.start(None))
    await admission.aclose()
    return answer_start(await service.get(backend, starter.caller, id_, wait))


@router.get("/webhooks", response_model=Page[DeliverySummary])
async def list_webhooks(
    backend: Services,
    caller: Caller,
    window: Paging,
    host: Annotated[str | None, Query(pattern=r"^[\w.:-]+$")] = None,
    status: Status | None = None,
    deleted: bool = False,
) -> Response:
    return answer(await service.list_deliveries(backend, caller, window, host, status, deleted))


@router.get("/webhooks/{id}", response_model=DeliveryView)
async def get_webhook(backend: Services, caller: Caller, id: UUID, wait: Wait = 0) -> Response:
    return answer(await service.get(backend, caller, id, wait))


@router.post("/webhooks/{id}/resend", response_model=DeliveryView, status_code=202)
async def resend_webhook(backend: Services, starter: Starter, id: UUID, wait: Wait = 0) -> Response:
    """Send the same request again, and answer with the new delivery."""
    new_id = await service.resend(backend, id, starter.start(None))
    return answer_start(await service.get(backend, starter.caller, new_id, wait))


@router.post("/webhooks/{id}/cancel", response_model=DeliveryView)
async def cancel_webhook(backend: Services, caller: Caller, id: UUID) -> Response:
    await service.cancel(backend, caller, id)
    return answer(await service.get(backend, caller, id))


@router.delete("/webhooks/{id}", response_model=DeliveryView)
async def delete_webhook(backend: Services, caller: Caller, id: UUID) -> Response:
    await service.set_deleted(backend, caller, id, is_deleted=True)
    return answer(await service.get(backend, caller, id))


@router.post("/webhooks/{id}/restore", response_model=DeliveryView)
async def restore_webhook(backend: Services, caller: Caller, id: UUID) -> Response:
    await service.set_deleted(backend, caller, id, is_deleted=False)
    return answer(await service.get(backend, caller, id))
