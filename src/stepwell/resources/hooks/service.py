"""Shows and manages an automation's address and key, for those who may edit the automation."""

from dataclasses import replace
from datetime import datetime, timedelta

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Conflict
from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.hooks import store
from stepwell.resources.hooks.store import HookRow

_CAPTURE_LIFETIME = timedelta(minutes=10)


class HookView(View):
    url: str
    key: str
    capturing_until: datetime | None
    subscription_id: Json
    """The provider's id for the subscription, once Stepwell has subscribed."""
    cursor: Json
    polled_at: datetime | None
    error: Json
    """The reason why subscribing or polling last failed. It is null once that works again."""


def url_of(backend: Backend, hook: HookRow) -> str:
    return f"{backend.settings.public_url}/hooks/{hook.address}"


async def hook_of(backend: Backend, sql: Sql, caller: Principal, stored: Stored) -> HookView:
    """Return the automation's address and key.

    Raises Forbidden, or Conflict if the trigger is not an inbound one.
    """
    caller.require(Action.WRITE, stored.resource)
    await rights.require_acting_as(sql, caller, stored)
    hook = await store.find(sql, stored.id)
    if not hook or not stored.read_as(Automation).trigger.has_address:
        raise Conflict(f'The automation "{stored.name}" has no webhook or app trigger.')
    return HookView.of(
        hook,
        url=url_of(backend, hook),
        key=store.keys_of(hook, backend.keyring).key,
        capturing_until=hook.capture_until if hook.is_capturing else None,
        subscription_id=hook.subscription["id"] if hook.subscription else None,
    )


async def rotate_key(backend: Backend, caller: Principal, name: str) -> HookView:
    """Replace the hook's key at once, and have any subscription at a provider made anew."""
    async with changing(backend) as change:
        sql = change.sql
        stored = await rights.authorized(sql, caller, Action.WRITE, Kind.AUTOMATION, name)
        await hook_of(backend, sql, caller, stored)
        hook = await store.find(sql, stored.id, lock=True)
        assert hook
        keys = replace(store.keys_of(hook, backend.keyring), key=store.new_key())
        await store.set_keys(sql, backend.keyring, stored.id, keys)
        await Errand.SYNC_SUBSCRIPTION.send(change, stored.id)
        await audit.record(sql, caller.name, "hook.rotated", stored.resource)
        return await hook_of(backend, sql, caller, stored)


async def capture(backend: Backend, caller: Principal, name: str) -> HookView:
    """Have the next event that makes a run also become the trigger's demo data."""
    async with backend.db.transaction() as sql:
        stored = await rights.authorized(sql, caller, Action.WRITE, Kind.AUTOMATION, name)
        await store.begin_capture(sql, stored.id, caller.name, _CAPTURE_LIFETIME)
        await audit.record(sql, caller.name, "hook.capturing", stored.resource)
        return await hook_of(backend, sql, caller, stored)


async def reset_polling(backend: Backend, caller: Principal, name: str) -> HookView:
    async with backend.db.transaction() as sql:
        stored = await rights.authorized(sql, caller, Action.WRITE, Kind.AUTOMATION, name)
        await store.reset_polling(sql, stored.id)
        await audit.record(sql, caller.name, "hook.reset", stored.resource)
        return await hook_of(backend, sql, caller, stored)
