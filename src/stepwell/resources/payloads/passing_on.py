"""Loads a stored input in order to start another execution with it."""

from uuid import UUID

from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, RawJson
from stepwell.db.database import Sql
from stepwell.db.transactions import kept_alive
from stepwell.resources.payloads import forms, store
from stepwell.resources.payloads.vault import Vault


async def to_pass_on(vault: Vault, sql: Sql, id_: UUID | None) -> Json:
    """Return a payload's value, as RawJson if it is large.

    One with a secret or a gap is decoded all the same, since those must travel with it.
    """
    if id_ is None:
        return None
    if not await vault.load(sql, [payload := Payload(id_)], RawJson.FROM_BYTES):
        return payload.value
    [row] = await store.find(sql, [id_])
    if not row.key_id and not row.gaps:
        data = (await kept_alive(sql, forms.opened(vault.backend, row))).data
        if data.startswith((b"[", b"{")):
            return RawJson(data)
    return await vault.value_of(sql, id_)
