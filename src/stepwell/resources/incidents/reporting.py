"""The one way in which unattended work reports that it failed, or that it works again.

Events and notices follow from an errand, so anything may report, even what publishes events.
"""

from uuid import UUID

from stepwell.core.errors import ErrorInfo
from stepwell.core.incidents import IncidentCause
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.errands.store import Errand
from stepwell.resources.incidents import store
from stepwell.resources.incidents.store import About

_LONGEST_MESSAGE = 2000


async def report(
    change: Change,
    about: About,
    cause: IncidentCause,
    code: str,
    message: str,
    after: UUID | None = None,
) -> None:
    """Open an incident, or count one more failure in the open one.

    Whoever may read the subject sees the message, so it must be masked already. `after` is the
    execution that failed, if one did.
    """
    error = ErrorInfo(code, message[:_LONGEST_MESSAGE])
    if id_ := await store.open_or_count(change.sql, about, cause, error, after):
        await Errand.ANNOUNCE_INCIDENT.send(change, id_)


async def reword(
    change: Change, about: About, cause: IncidentCause, code: str, message: str
) -> None:
    """Bring the open incident's error up to date, without counting a failure or opening one."""
    error = ErrorInfo(code, message[:_LONGEST_MESSAGE])
    await store.reword(change.sql, about, cause, error)


async def resolve(
    change: Change, about: About, *causes: IncidentCause, after: UUID | None = None
) -> None:
    """Resolve the subject's open incidents of these causes, if it has any."""
    for id_ in await store.resolve_open(change.sql, about, causes, after):
        await Errand.ANNOUNCE_INCIDENT.send(change, id_)


async def resolve_if_open(backend: Backend, about: About, cause: IncidentCause) -> None:
    """Resolve an incident outside any transaction, at the cost of one read if none is open."""
    async with backend.db.connection() as sql:
        if not await store.is_open(sql, about, cause):
            return
    async with changing(backend) as change:
        await resolve(change, about, cause)
