"""Moving everything that is encrypted to the current key."""

from stepwell.core.access import Principal
from stepwell.core.view import View
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend

_SEALED_TABLES = {
    "secrets": "name",
    "payloads": "id",
    "hidden_inputs": "job_id",
    "idempotency_markers": "digest",
    "deliveries": "id",
    "hooks": "definition_id",
    "kept_arrivals": "id",
    "oauth_grants": "connection_id",
    "oauth_authorizations": "id",
}
"""Each has the columns `sealed` and `key_id`, and this primary key."""


class Rotation(View):
    key_id: str
    reencrypted: int
    remaining: int
    """Values under a key that this process lacks. At 0, the older keys can be dropped."""


async def rotate(backend: Backend, caller: Principal) -> Rotation:
    """A row at a time, so that it can be interrupted and run again."""
    caller.require_instance_admin("rotate the encryption key")
    keyring, moved, remaining = backend.keyring, 0, 0
    async with backend.db.connection() as sql:
        for table, key in _SEALED_TABLES.items():
            while row := await sql.fetchrow(
                f"SELECT {key}, sealed, key_id FROM {table} WHERE key_id = ANY($1) LIMIT 1",
                keyring.retired_ids,
            ):
                resealed = keyring.seal(keyring.unseal(row["sealed"], row["key_id"]))
                await sql.execute(
                    f"UPDATE {table} SET sealed = $1, key_id = $2 WHERE {key} = $3 AND sealed = $4",
                    resealed,
                    keyring.current_id,
                    row[key],
                    row["sealed"],
                )
                moved += 1
            remaining += await sql.fetchval(
                f"SELECT count(*) FROM {table} WHERE key_id <> $1", keyring.current_id
            )
        await audit.record(
            sql, caller.name, "encryption.rotated", f"key/{keyring.current_id}", reencrypted=moved
        )
    return Rotation(key_id=keyring.current_id, reencrypted=moved, remaining=remaining)
