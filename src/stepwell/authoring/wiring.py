"""Updating what depends on a definition when it is saved, deleted or restored."""

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.cause import REQUEST_CAUSE
from stepwell.core.definitions.accounts import Account
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.event import Event
from stepwell.core.definitions.schedule import Schedule
from stepwell.core.events import PlatformEvent
from stepwell.core.incidents import IncidentCause
from stepwell.core.triggers.provider import Provider
from stepwell.resources.change import Change
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.events import store as events
from stepwell.resources.events.publishing import announce
from stepwell.resources.hooks import upkeep as hooks
from stepwell.resources.incidents import reporting
from stepwell.resources.sessions import store as sessions
from stepwell.resources.timers import wanted


async def rewire(change: Change, stored: Stored, what_happened: str) -> None:
    """Bring all that depends on a definition in line with it.

    `what_happened` is created, updated, deleted or restored. Polls and firings lock their hook or
    timer before its incidents, so this does too.
    """
    match stored.read_as(BaseDefinition):
        case Account() as account:
            if account.disabled or stored.deleted_at:
                await sessions.shut_out(change.sql, stored.id, for_good=bool(stored.deleted_at))
            type_ = PlatformEvent(f"{stored.kind.name}_{what_happened.upper()}")
            message = {"accountId": str(stored.id), "name": stored.name}
            await announce(change, type_, REQUEST_CAUSE.get(), message, "name")
        case Event() as subscription:
            await events.subscribe(
                change.sql, stored.id, None if stored.deleted_at else subscription.type
            )
        case Schedule():
            await wanted.refresh(change, stored)
        case Automation(trigger=trigger):
            await hooks.follow_definition(change, stored)
            await wanted.refresh(change, stored)
            if not trigger.timing:
                await reporting.resolve(change, stored.id, IncidentCause.FIRING)
        case Provider():
            for automation in await definitions.referring_to(change.sql, stored.id):
                await rewire(change, automation, "updated")
    if stored.deleted_at:
        ended = (each for each in IncidentCause if not each.needs_operator)
        await reporting.resolve(change, stored.id, *ended)
