"""Puts back the Temporal Schedules that differ from their definitions."""

from uuid import UUID

from stepwell.adapters.schedules import Schedules
from stepwell.core.together import each_of
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.errands.store import Errand
from stepwell.resources.repairs.rounds import Cursor
from stepwell.resources.timers import store
from stepwell.resources.timers.syncing import wanted_rule

_CHECKED_AT_ONCE = 20


async def check_some(backend: Backend, cursor: Cursor) -> None:
    """Put back the next few schedules, if they were changed in Temporal or have aged by a year."""

    async def check(id_: UUID) -> None:
        _, _, rule = await wanted_rule(backend, id_)
        if not await Schedules(backend.temporal).has(id_, rule):
            async with changing(backend) as change:
                await Errand.SYNC_TIMER.send(change, id_)

    async with backend.db.connection() as sql:
        timers = await store.after(sql, cursor.at or 0, _CHECKED_AT_ONCE)
    cursor.advance([timer.seq for timer in timers], _CHECKED_AT_ONCE)
    await each_of((check(timer.definition_id) for timer in timers), at_once=1)
