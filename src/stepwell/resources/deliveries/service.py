"""Sends outbound webhooks, reads them, and carries out operators' actions on them."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Literal, Self
from uuid import UUID

from stepwell.core.access import Action, Principal
from stepwell.core.errors import Conflict
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.core.tools.webhooks import WebhookRequest
from stepwell.core.view import ErrorView, View
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.deliveries import accepting, closing, store
from stepwell.resources.executions import reading
from stepwell.resources.executions.reading import ExecutionView
from stepwell.resources.executions.rows import DeliveryRow
from stepwell.resources.executions.starting import Start
from stepwell.resources.executions.store import DELIVERIES
from stepwell.resources.payloads.bounding import Omissions, Payloads, bounded

_ATTEMPTS_SHOWN = 100


class AttemptView(View):
    number: int
    started_at: datetime
    seconds: float
    response: Json
    """The response's `status` and, if the request is kept, `headers` and the start of `body`."""
    error: ErrorView | None


class DeliverySummary(ExecutionView):
    method: str
    url: str
    metadata: Json
    message_id: UUID
    """The `webhook-id` header, which every attempt and resend repeats."""
    max_retries: int
    attempt_count: int
    next_attempt_at: datetime | None
    wait_reason: Literal["share"] | None
    deleted_at: datetime | None

    @classmethod
    def of(cls, row: DeliveryRow, **others: Any) -> Self:
        due = row.next_attempt_at if row.status is Status.PENDING else None
        reason = "share" if row.waits_for_share else None
        return super().of(
            row, **reading.shared_fields(row), next_attempt_at=due, wait_reason=reason, **others
        )


class DeliveryView(DeliverySummary):
    request: Json
    """The request's `headers` and `body`, masked. It is null unless the request is kept."""
    attempts: list[AttemptView]
    omitted: Omissions


async def send(backend: Backend, request: WebhookRequest, start: Start) -> UUID:
    async with changing(backend) as change:
        return await accepting.accept(change, request, start)


async def resend(backend: Backend, id_: UUID, start: Start) -> UUID:
    """Deliver the same request again, with the rights of whoever asks for that."""
    assert start.caller
    async with changing(backend) as change:
        old = await reading.authorized(change.sql, DELIVERIES, start.caller, Action.WRITE, id_)
        if not old.finished_at:
            raise Conflict("The delivery is still being tried. Cancel it first.")
        if not old.sealed:
            raise Conflict("The request was not kept, so it cannot be sent again.")
        start = replace(start, cause=start.cause.shown_as("resend", id_))
        return await accepting.accept_again(change, old, start)


async def cancel(backend: Backend, caller: Principal, id_: UUID) -> None:
    async with changing(backend) as change:
        delivery = await reading.authorized(change.sql, DELIVERIES, caller, Action.WRITE, id_)
        if await closing.close(change, id_, Status.CANCELLED):
            await audit.record(change.sql, caller.name, "delivery.cancelled", f"delivery/{id_}")
            change.followups.append(partial(backend.temporal.wake, delivery.workflow_id))
        elif (status := (await DELIVERIES.get(change.sql, id_)).status) is not Status.CANCELLED:
            raise Conflict(f"The delivery has ended already, as {status}.")


async def set_deleted(backend: Backend, caller: Principal, id_: UUID, *, is_deleted: bool) -> None:
    """Delete or restore a delivery.

    One that is still deleted when its next attempt comes due is cancelled.
    """
    async with backend.db.transaction() as sql:
        await reading.authorized(sql, DELIVERIES, caller, Action.WRITE, id_)
        if await store.set_deleted(sql, id_, is_deleted):
            action = "delivery.deleted" if is_deleted else "delivery.restored"
            await audit.record(sql, caller.name, action, f"delivery/{id_}")


async def get(backend: Backend, caller: Principal, id_: UUID, wait: float = 0) -> DeliveryView:
    delivery = await reading.awaited(backend, DELIVERIES, caller, id_, wait)
    sources = {"request": Payloads.one(delivery.input_id)}
    async with backend.db.connection() as sql:
        values = await bounded(sql, ("webhooks", id_), sources)
        rows = await store.attempts(sql, id_, _ATTEMPTS_SHOWN)
    attempts = [AttemptView.of(row, **row.attempt) for row in rows]
    return DeliveryView.of(delivery, **values.fields("request"), attempts=attempts)


async def list_deliveries(
    backend: Backend,
    caller: Principal,
    window: Window,
    host: str | None,
    status: Status | None,
    deleted: bool,
) -> Page[DeliverySummary]:
    where = store.matching(host, status, deleted=deleted)
    return await reading.history(
        backend, DELIVERIES, caller, window, None, where, DeliverySummary.of
    )
