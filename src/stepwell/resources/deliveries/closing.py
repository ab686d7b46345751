"""Closes a delivery, and reports or resolves the incident about its destination."""

from uuid import UUID

from stepwell.core.errors import ErrorInfo
from stepwell.core.incidents import IncidentCause, Subject
from stepwell.core.status import Status
from stepwell.resources.change import Change
from stepwell.resources.deliveries import store
from stepwell.resources.executions.observing import note_end
from stepwell.resources.executions.rows import DeliveryRow
from stepwell.resources.executions.starting import advance_later
from stepwell.resources.executions.store import DELIVERIES
from stepwell.resources.incidents import reporting
from stepwell.resources.incidents import store as incidents

TRIES_BEFORE_INCIDENT = 5


async def close(change: Change, id_: UUID, status: Status, error: ErrorInfo | None = None) -> bool:
    """Close the delivery, and return whether it was still open."""
    if not (delivery := await store.end_if_open(change.sql, id_, status, error)):
        return False
    await follow_end(change, delivery)
    return True


async def follow_end(change: Change, delivery: DeliveryRow) -> None:
    """Do what must follow in the change that has ended this delivery."""
    status, error = delivery.status, delivery.error
    if not delivery.started_at:
        advance_later(change, DELIVERIES, delivery.share)
    note_end(change, DELIVERIES, delivery, status, error)
    if status in (Status.ERROR, Status.EXPIRED):
        assert error, "a delivery that fails says why"
        await report_destination(change, delivery, "was given up", error)
    elif status is Status.FINISHED:
        await _resolve_destination(change, delivery)


async def report_destination(
    change: Change, delivery: DeliveryRow, state: str, error: ErrorInfo
) -> None:
    await reporting.report(
        change,
        Subject.destination(delivery.host),
        IncidentCause.DESTINATION,
        error.code,
        f"Delivery {delivery.id} to {delivery.url[:500]} {state}. {error.message}",
        delivery.id,
    )


async def _resolve_destination(change: Change, delivery: DeliveryRow) -> None:
    """Resolve the host's incident, unless a delivery to another of its addresses is failing.

    One dead address on a busy host would otherwise open a new incident with every try.
    """
    sql, host, cause = change.sql, delivery.host, IncidentCause.DESTINATION
    destination = Subject.destination(host)
    if await incidents.is_open(sql, destination, cause) and not await store.is_another_failing(
        sql, host, delivery.url, TRIES_BEFORE_INCIDENT
    ):
        await reporting.resolve(change, destination, cause, after=delivery.id)
