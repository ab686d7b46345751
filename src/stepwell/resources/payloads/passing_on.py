"""Loads a stored input in order to start another execution with it."""

from uuid import UUID

from stepwell.core.jsonvalue import Json, RawJson
from stepwell.db.database import Sql
from stepwell.resources.payloads import store
from stepwell.resources.payloads.vault import Vault, value_in


async def to_pass_on(vault: Vault, sql: Sql, id_: UUID | None) -> Json:
    """Return a payload's value, as RawJson if it is large. The masker learns its secrets."""
    if id_ is None:
        return None
    [row] = await store.find(sql, [id_])
    data = await vault.json_in(sql, row)
    if len(data) > RawJson.FROM_BYTES and data.startswith((b"[", b"{")):
        return RawJson(data, gaps=row.gaps)
    return value_in(data, row)
