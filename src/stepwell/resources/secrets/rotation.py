"""Moves everything that is encrypted to the current key."""

from stepwell.core.access import Principal
from stepwell.core.view import View
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.secrets import store


class Rotation(View):
    key_id: str
    reencrypted: int
    remaining: int
    """The number of values under a key that this process lacks. At 0, older keys can be dropped."""


async def rotate(backend: Backend, caller: Principal) -> Rotation:
    """Encrypt everything with the current key. It can be interrupted and run again."""
    caller.require_instance_admin("rotate the encryption key")
    keyring = backend.keyring
    async with backend.db.connection() as sql:
        moved = await store.reencrypt_all(sql, keyring)
        remaining = await store.count_under_other_keys(sql, keyring)
        await audit.record(
            sql, caller.name, "encryption.rotated", f"key/{keyring.current_id}", reencrypted=moved
        )
    return Rotation(key_id=keyring.current_id, reencrypted=moved, remaining=remaining)
