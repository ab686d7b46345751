"""Publishes an incident's events, and tells those who asked for failure notifications."""

from uuid import UUID

from stepwell.core.cause import Cause
from stepwell.core.events import PlatformEvent
from stepwell.core.view import timestamp
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.events.publishing import announce
from stepwell.resources.incidents import store
from stepwell.resources.incidents.store import IncidentRow
from stepwell.resources.incidents.views import kind_as_written, link_to
from stepwell.resources.notifications.queueing import notify


async def announce_incident(backend: Backend, id_: UUID) -> None:
    """Announce an incident's opening and then its resolution, each only once."""
    async with changing(backend) as change:
        incident = await store.find(change.sql, id_, lock=True)
        if incident is None or incident.announced == "resolved":
            return
        if incident.announced is None:
            await _publish(change, PlatformEvent.INCIDENT_OPENED, incident)
            await notify(change, incident_id=id_)
        if incident.resolved_at:
            await _publish(change, PlatformEvent.INCIDENT_RESOLVED, incident)
        await store.mark_announced(
            change.sql, id_, "resolved" if incident.resolved_at else "opened"
        )


async def _publish(change: Change, type_: PlatformEvent, incident: IncidentRow) -> None:
    message = {
        "incidentId": str(incident.id),
        "kind": kind_as_written(incident.kind),
        "name": incident.name,
        "cause": incident.cause,
        "errorCode": incident.error.code,
        "count": incident.count,
        "openedAt": timestamp(incident.opened_at),
        "url": link_to(change.backend.settings.public_url, incident.id),
    }
    # The event stays on the chain, but at depth 0, so it is heard however deep its cause was.
    cause = Cause("incident", incident.id, asked_by=incident.parent_id)
    await announce(change, type_, cause, message, "incidentId", "kind", "name", "cause")
