"""Tells subscribers of a failure, in the transaction that records it."""

from uuid import UUID

from stepwell.resources.change import Change
from stepwell.resources.errands.store import Errand
from stepwell.resources.notifications import store


async def notify(
    change: Change,
    *,
    job_id: UUID | None = None,
    run_id: UUID | None = None,
    incident_id: UUID | None = None,
    is_final: bool = True,
) -> None:
    """Queue the notices about a failed job, a failed run or an incident, and have them sent."""
    for notice in await store.queue(change.sql, job_id, run_id, incident_id, is_final=is_final):
        delay = change.backend.settings.digest_seconds if notice.is_digest else 0
        await Errand.SEND_NOTICE.send(change, notice.id, delay)
