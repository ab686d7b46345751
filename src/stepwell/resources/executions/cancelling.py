"""Cancelling goes through the row, so it works while Temporal is down or a worker is busy."""

from uuid import UUID

from stepwell.core.access import Action, Principal
from stepwell.core.errors import Conflict
from stepwell.core.status import Status
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.executions import reading
from stepwell.resources.executions.store import Close, Executions


async def cancel_execution(
    backend: Backend, kind: Executions, close: Close, caller: Principal, id_: UUID
) -> None:
    """Cancelling twice is no error, but cancelling what has ended otherwise is."""
    async with backend.db.transaction() as sql:
        await reading.authorized(sql, kind, caller, Action.RUN, id_)
        if await close(sql, id_, Status.CANCELLED, None):
            await audit.record(sql, caller.name, f"{kind.noun}.cancelled", f"{kind.noun}/{id_}")
        elif (status := (await kind.get(sql, id_))["status"]) != Status.CANCELLED:
            raise Conflict(f"The {kind.noun} has ended already, as {status}.")
