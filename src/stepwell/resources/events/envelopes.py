"""An event as those who hear it get it."""

import asyncpg

from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.payloads.store import Vault


async def envelope_of(
    backend: Backend, sql: Sql, event: asyncpg.Record, masker: Masker
) -> dict[str, Json]:
    message = await Vault(event["id"], backend.keyring, masker).value_of(sql, event["input_id"])
    return {"type": event["type"], "metadata": event["metadata"], "message": message}
