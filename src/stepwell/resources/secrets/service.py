"""Secrets: written over the API, and read only by the runs and jobs that may use them."""

from collections.abc import Collection
from contextlib import suppress
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.errors import Failure, Forbidden, NotFound
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.accounts import service as accounts
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.secrets import store
from stepwell.resources.secrets.store import SecretView


async def put(backend: Backend, caller: Principal, name: str, value: str) -> SecretView:
    """Either administrative role may create a secret. Replacing one needs the right to write it."""
    keyring = backend.keyring
    async with backend.db.transaction() as sql:
        await store.lock(sql, name)
        old = await store.find(sql, name)
        if old or not caller.is_admin:
            caller.require(Action.WRITE, store.resource(name, old))
        # An owner may use the value, which a grant to write must not lead to.
        owner_id = caller.id if caller.is_admin else None
        await store.put(sql, name, owner_id, keyring.seal(value.encode()), keyring.current_id)
        action = "secret.updated" if old and old["sealed"] else "secret.created"
        await audit.record(sql, caller.name, action, store.resource(name, old))
        return SecretView.of(await store.find(sql, name))


async def delete(backend: Backend, caller: Principal, name: str) -> SecretView:
    async with backend.db.transaction() as sql:
        await store.lock(sql, name)
        old = await store.find(sql, name)
        caller.require(Action.WRITE, store.resource(name, old))
        if not old or not old["sealed"]:
            raise NotFound(f'There is no secret "{name}".')
        await store.delete(sql, name)
        await audit.record(sql, caller.name, "secret.deleted", store.resource(name, old))
        return SecretView.of(old)


async def list_secrets(backend: Backend, caller: Principal, window: Window) -> Page[SecretView]:
    async with backend.db.connection() as sql:
        if caller.is_admin:
            return await store.page(sql, None, window)
        names = [
            each.name
            for each in await store.resources(sql)
            if caller.may(Action.READ, each) or caller.may(Action.WRITE, each)
        ]
        if not names and not any(grant.kind is Kind.SECRET for grant in caller.grants):
            raise Forbidden(f'"{caller.name}" has no role or grant for any secret.')
        return await store.page(sql, names, window)


async def reveal(backend: Backend, executor: Principal, name: str) -> str:
    """For activities only. Raises Failure."""
    async with backend.db.connection() as sql:
        row = await store.find_usable(sql, executor, name)
    if not row:
        raise Failure(
            "no_access",
            f"No access to '{name}': there is no such secret, or \"{executor.name}\" neither owns "
            f"it nor has the grant secret:{name}:read.",
        )
    return backend.keyring.unseal(row["sealed"], row["key_id"]).decode()


async def values_to_mask(
    sql: Sql, keyring: Keyring, executor_id: UUID, names: Collection[str]
) -> list[str]:
    """The values of those of these secrets that work which acts as the account could read."""
    values = []
    if names:
        with suppress(Failure):  # Then the work fails for the same reason, and reads none.
            executor = await accounts.executor(sql, executor_id)
            for name in names:
                if row := await store.find_usable(sql, executor, name):
                    values.append(keyring.unseal(row["sealed"], row["key_id"]).decode())
    return values
