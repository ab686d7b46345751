"""Builds the envelope in which subscriptions and waiting steps receive an event."""

from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.executions.rows import EventRow
from stepwell.resources.payloads.vault import Vault


async def envelope_of(
    backend: Backend, sql: Sql, event: EventRow, masker: Masker
) -> dict[str, Json]:
    """Return the event's type, metadata and message.

    Secrets in the message are masked, unless they came from the masker's own account.
    """
    vault = Vault(event.id, backend, masker, event.initiator_id)
    message = await vault.value_of(sql, event.input_id)
    return {"type": event.type, "metadata": event.metadata, "message": message}
