"""Works out the timer that a definition calls for, and stores it.

The definition counts, and not what Temporal has.
"""

from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.automation import Automation
from stepwell.core.triggers.provider import Poll
from stepwell.core.triggers.timing import CronTiming
from stepwell.db.database import Sql
from stepwell.resources.change import Change
from stepwell.resources.definitions.providers import provider_named
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.timers import store


async def timing_of(sql: Sql, stored: Stored) -> CronTiming | Poll | None:
    """Return the times or the poll that a definition has a timer for, if it has one."""
    definition = stored.read_as(BaseDefinition)
    if stored.deleted_at:
        return None
    if isinstance(definition, Automation) and (app := definition.trigger.app):
        provider = await provider_named(sql, app.provider)
        return app.polling(provider) if provider else None
    return _cron_timing_of(definition)


def _cron_timing_of(definition: BaseDefinition) -> CronTiming | None:
    if isinstance(definition, Automation):
        return definition.trigger.timing
    return definition if isinstance(definition, CronTiming) else None


async def refresh(change: Change, stored: Stored, *, is_paused: bool | None = None) -> None:
    """Store the timer that the definition calls for, and have Temporal brought in line with it."""
    timing = await timing_of(change.sql, stored)
    if timing is None and not await store.find(change.sql, stored.id):
        return
    rule = "poll" if timing else None
    if isinstance(timing, CronTiming):
        rule = f"{timing.cron} {timing.timezone}"
    await store.put(change.sql, stored.id, rule, is_paused)
    await Errand.SYNC_TIMER.send(change, stored.id)


async def follow_paused(change: Change, old: Stored | None, new: Stored) -> None:
    """Pause or resume if a save changed `paused`. Any other save leaves an operator's choice."""
    is_paused = _paused_in(new)
    if is_paused is not None and (old is None or is_paused != _paused_in(old)):
        await refresh(change, new, is_paused=is_paused)


def _paused_in(stored: Stored) -> bool | None:
    timing = _cron_timing_of(stored.read_as(BaseDefinition))
    return timing.paused if timing else None
