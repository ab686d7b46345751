"""Notices runs and jobs that have waited too long for a slot in their bucket."""

from datetime import UTC, datetime, timedelta

from stepwell.core.incidents import IncidentCause
from stepwell.core.phrases import count
from stepwell.core.view import timestamp
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.executions import bucket_store
from stepwell.resources.executions.bucket_store import Holder, Waiters
from stepwell.resources.incidents import reporting
from stepwell.resources.incidents import store as incidents
from stepwell.resources.repairs.rounds import Cursor

_HOLDERS_NAMED = 5


async def watch_buckets(backend: Backend, cursor: Cursor) -> None:
    """Report the definitions whose work is overdue for a slot, and resolve the others.

    An open incident counts a further failure only when more work has become overdue.
    """
    overdue_at = datetime.now(UTC) - timedelta(seconds=backend.settings.bucket_alert_seconds)
    async with backend.db.connection() as sql:
        stuck = {
            row.definition_id: row for row in await bucket_store.waiting_since(sql, overdue_at)
        }
        reported = await incidents.definitions_with(sql, IncidentCause.BUCKET)
    last_look = datetime.fromisoformat(cursor.at) if cursor.at else overdue_at
    for id_ in reported - stuck.keys():
        await reporting.resolve_if_open(backend, id_, IncidentCause.BUCKET)
    for id_, waiters in stuck.items():
        if id_ not in reported or waiters.latest > last_look:
            async with changing(backend) as change:
                holders = await bucket_store.holders(change.sql, waiters.bucket)
                message = _describe(waiters, holders)
                await reporting.report(change, id_, IncidentCause.BUCKET, "bucket_full", message)
    cursor.at = overdue_at.isoformat()


def _describe(waiters: Waiters, holders: list[Holder]) -> str:
    named = [
        f'{each.noun} {each.id} of "{each.name}" (since {timestamp(each.granted_at)})'
        for each in holders[:_HOLDERS_NAMED]
    ]
    if more := len(holders) - len(named):
        named.append(f"{more} more")
    return (
        f"{waiters.noun.capitalize()} {waiters.id} has waited for a slot since "
        f"{timestamp(waiters.due)}, with {count(waiters.waiting, waiters.noun)} overdue "
        f"in all. The bucket is held by {', '.join(named) or 'nothing'}. Cancel what is stuck, "
        "or raise the limit."
    )
