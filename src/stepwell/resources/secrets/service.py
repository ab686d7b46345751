"""Manages secrets, which are written over the API, and read only by work that may use them."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.access import Action, Kind, Principal
from stepwell.core.errors import Failure, Forbidden, NotFound
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.accounts import service as accounts
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.secrets import store


class SecretView(View):
    """A secret without its value, which no request returns."""

    name: str
    owner: str | None
    created_at: datetime
    updated_at: datetime


async def put(backend: Backend, caller: Principal, name: str, value: str) -> SecretView:
    """Create or replace a secret.

    Either administrative role may create one. Replacing one needs the right to write it.
    """
    keyring = backend.keyring
    async with backend.db.transaction() as sql:
        await store.lock(sql, name)
        old = await store.find(sql, name)
        if old or not caller.is_admin:
            caller.require(Action.WRITE, store.resource(name, old))
        # An owner may use the value, which a grant to write must not lead to.
        owner_id = caller.id if caller.is_admin else None
        await store.put(sql, name, owner_id, keyring.seal(value.encode()), keyring.current_id)
        action = "secret.updated" if old and old.sealed else "secret.created"
        await audit.record(sql, caller.name, action, store.resource(name, old))
        return SecretView.of(await store.find(sql, name))


async def delete(backend: Backend, caller: Principal, name: str) -> SecretView:
    async with backend.db.transaction() as sql:
        await store.lock(sql, name)
        old = await store.find(sql, name)
        caller.require(Action.WRITE, store.resource(name, old))
        if not old or not old.sealed:
            raise NotFound(f'There is no secret "{name}".')
        await store.delete(sql, name)
        await audit.record(sql, caller.name, "secret.deleted", store.resource(name, old))
        return SecretView.of(old)


async def list_secrets(backend: Backend, caller: Principal, window: Window) -> Page[SecretView]:
    async with backend.db.connection() as sql:
        if caller.is_admin:
            return (await store.page(sql, None, window)).map(SecretView.of)
        names = [
            each.name
            for each in await store.resources(sql)
            if caller.may(Action.READ, each) or caller.may(Action.WRITE, each)
        ]
        if not names and not any(grant.kind is Kind.SECRET for grant in caller.grants):
            raise Forbidden(f'"{caller.name}" has no role or grant for any secret.')
        return (await store.page(sql, names, window)).map(SecretView.of)


async def reveal(backend: Backend, executor: Principal, name: str) -> str:
    """Return a secret's value to an activity, never to a request. Raises Failure."""
    async with backend.db.connection() as sql:
        value = await store.usable_value(sql, backend.keyring, executor, name)
    if value is None:
        raise Failure(
            "no_access",
            f"No access to '{name}': there is no such secret, or \"{executor.name}\" neither owns "
            f"it nor has the grant secret:{name}:read.",
        )
    return value


async def values_to_mask(
    sql: Sql, keyring: Keyring, executor_id: UUID, names: Collection[str]
) -> list[str]:
    """Return the values of those of these secrets that the account's work could read."""
    values = []
    if names:
        with suppress(Failure):  # Then the work fails for the same reason, and reads none.
            executor = await accounts.executor(sql, executor_id)
            for name in names:
                if (value := await store.usable_value(sql, keyring, executor, name)) is not None:
                    values.append(value)
    return values
