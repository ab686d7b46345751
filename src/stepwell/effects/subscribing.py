"""Registering an automation's address with its provider, and taking it away again."""

import hashlib
from dataclasses import replace
from uuid import UUID

from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Failure, refusals_as_failures
from stepwell.core.incidents import IncidentCause
from stepwell.core.jsonvalue import encode
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.pipeline import read_path
from stepwell.core.triggers.provider import Provider
from stepwell.effects.provider_calls import ProviderCalls
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.providers import provider_named
from stepwell.resources.hooks import store
from stepwell.resources.hooks.service import url_of
from stepwell.resources.hooks.store import HookRow, Subscription
from stepwell.resources.incidents import reporting


async def sync_subscription(
    backend: Backend, services: WorkerServices, definition_id: UUID, attempt_key: UUID
) -> None:
    """Make the provider's subscription match the automation's trigger.

    Raises Failure, which the hook and an incident show until a later try works.
    """
    async with backend.db.connection() as sql:
        stored = await definitions.get(sql, definition_id)
        hook = await store.find(sql, definition_id)
        trigger = stored.read_as(Automation).trigger.app
        wanted = None
        if trigger and trigger.subscribe and not stored.deleted_at:
            wanted = trigger
        provider = wanted and await provider_named(sql, wanted.provider)
    assert hook
    syncing = _SubscriptionSync(backend, ProviderCalls.of(backend, services, stored), hook)
    try:
        with refusals_as_failures():
            if wanted and provider and provider.subscribe:
                await syncing.subscribe(wanted, provider, attempt_key)
                return await syncing.report(None)
            await syncing.cancel()
    except Failure as failure:
        await syncing.report(failure)
        # The failure that is raised gets logged, and the original may quote a URL.
        raise Failure(failure.code, f'The hook of "{stored.name}" shows why.') from None
    if not wanted:
        return await syncing.report(None)
    # Trying again would not help. Saving or restoring the provider sends this errand anew.
    message = f'The provider "{wanted.provider}" is deleted, or has no "subscribe".'
    return await syncing.report(Failure("no_provider", message))


class _SubscriptionSync:
    """Subscribes or cancels for one hook, and reports how that went."""

    def __init__(self, backend: Backend, calls: ProviderCalls, hook: HookRow) -> None:
        self._backend = backend
        self.calls = calls
        self._hook = hook

    async def report(self, failure: Failure | None) -> None:
        """Show how the latest try went, on the hook and as an incident."""
        id_, cause = self._hook.definition_id, IncidentCause.APP_SUBSCRIPTION
        error = self.calls.actor.masker.brief(str(failure)) if failure else None
        async with changing(self._backend) as change:
            await store.set_error(change.sql, id_, error)
            if failure:
                await reporting.report(change, id_, cause, failure.code, str(error))
            else:
                await reporting.resolve(change, id_, cause)

    async def subscribe(self, trigger: AppSource, provider: Provider, attempt_key: UUID) -> None:
        assert provider.subscribe
        keys = store.keys_of(self._hook, self._backend.keyring)
        settings = provider.defaults | trigger.settings
        # Those who may read an incident need not be among those who may see these.
        self.calls.actor.masker.learn(keys.key, self._hook.address)
        roots = {
            "url": url_of(self._backend, self._hook),
            "secret": await self.calls.actor.secret(trigger.secret) if trigger.secret else keys.key,
            "events": _events(trigger.patterns),
            "with": settings,
        }
        wanted = encode([roots, keys.key, provider.subscribe.as_written()])
        digest = hashlib.sha256(wanted).hexdigest()
        if self._hook.subscription and self._hook.subscription["digest"] == digest:
            return
        request = await self.calls.prepare(provider.subscribe.request, trigger.token, roots)
        await self.cancel()
        answer = await self.calls.subscribe(request, f"{attempt_key}-{digest[:16]}")
        # What it takes to cancel is kept here, since the trigger may be gone by then.
        subscription: Subscription = {
            "id": read_path(provider.subscribe.id, **answer),
            "digest": digest,
            "cancel": provider.subscribe.cancel,
            "token": trigger.token,
            "with": settings,
        }
        async with self._backend.db.transaction() as sql:
            hook = await store.find(sql, self._hook.definition_id, lock=True) or self._hook
            chosen = replace(
                store.keys_of(hook, self._backend.keyring),
                provider_secret=read_path(provider.subscribe.secret, **answer),
            )
            await store.set_keys(sql, self._backend.keyring, hook.definition_id, chosen)
            await store.set_subscription(sql, hook.definition_id, subscription)

    async def cancel(self) -> None:
        if not (current := self._hook.subscription):
            return
        if current["id"] is not None:
            request = await self.calls.prepare(
                current["cancel"], current["token"], {"id": current["id"], "with": current["with"]}
            )
            await self.calls.unsubscribe(request)
        async with self._backend.db.connection() as sql:
            await store.set_subscription(sql, self._hook.definition_id, None)


def _events(patterns: list[str]) -> dict[str, list[str]]:
    """Return the events to ask a provider for.

    Asking for too many does no harm, since events are matched here too.
    """
    families = sorted({pattern.partition(".")[0] for pattern in patterns})
    return {
        "exact": ["*"] if any("*" in each for each in patterns) else patterns,
        "families": ["*"] if any("*" in each for each in families) else families,
    }
