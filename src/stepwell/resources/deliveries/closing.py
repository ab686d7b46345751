"""How a delivery ends."""

from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.resources.deliveries import store
from stepwell.resources.executions.change import Change
from stepwell.resources.executions.observing import note_end
from stepwell.resources.executions.store import DELIVERIES


async def close(change: Change, id_: UUID, status: Status, error: Json = None) -> bool:
    """Whether this closed it."""
    if delivery := await store.end_if_open(change.sql, id_, status, error):
        note_end(change, DELIVERIES, delivery, status, error)
    return delivery is not None
