"""Keeps an automation's hook and its incidents in line with the definition."""

from stepwell.core.definitions.automation import Automation
from stepwell.core.incidents import IncidentCause
from stepwell.resources.change import Change
from stepwell.resources.definitions.providers import provider_named
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.hooks import store
from stepwell.resources.incidents import reporting
from stepwell.resources.timers import store as timers


async def follow_definition(change: Change, stored: Stored) -> None:
    """Bring the hook, its subscription and its incidents in line with a changed automation.

    Call it before the automation's timer is refreshed, which shows whether it was polling.
    """
    sql, trigger = change.sql, stored.read_as(Automation).trigger
    if trigger.has_address:
        await store.ensure(sql, change.backend.keyring, stored.id)
    if not (hook := await store.find(sql, stored.id, lock=True)):
        return
    if (trigger.app and trigger.app.subscribe) or hook.subscription:
        await Errand.SYNC_SUBSCRIPTION.send(change, stored.id)
    else:
        await reporting.resolve(change, stored.id, IncidentCause.APP_SUBSCRIPTION)
    if stored.deleted_at or not (app := trigger.app):
        causes = IncidentCause.POLL, IncidentCause.SIGNING_SECRET, IncidentCause.FILTER
        await reporting.resolve(change, stored.id, *causes)
        return
    timer = await timers.find(sql, stored.id)
    was_polling = bool(timer and timer.rule == "poll")
    if not (provider := await provider_named(sql, app.provider)):
        if was_polling:  # Its timer is about to go, so no poll will ever say this.
            message = f'The provider "{app.provider}" is deleted, so nothing is polled.'
            await store.set_error(sql, stored.id, message)
            await reporting.report(change, stored.id, IncidentCause.POLL, "no_provider", message)
    elif not app.polling(provider):
        await reporting.resolve(change, stored.id, IncidentCause.POLL)
    else:
        await reporting.resolve(change, stored.id, IncidentCause.SIGNING_SECRET)
        if not was_polling and not hook.polled_at and not hook.error:
            await store.begin_polling(sql, stored.id)
