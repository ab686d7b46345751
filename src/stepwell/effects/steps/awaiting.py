"""A step's wait for something other than time: an approval, an event or a child."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Unpack
from uuid import UUID, uuid5

from stepwell.core.interpreter.waiting import Waiting
from stepwell.db.database import Sql
from stepwell.effects.steps.call import StepCall
from stepwell.resources.waits import store
from stepwell.resources.waits.store import WaitColumns, WaitKind, WaitRow


@dataclass(frozen=True)
class Awaiting:
    """A handle on one wait of a step, which finds the same row each time that the step wakes."""

    call: StepCall
    part: str = ""
    """A name that tells this wait from the others, in a step that waits more than once."""

    @property
    def id(self) -> UUID:
        record = self.call.context.record
        return uuid5(self.call.run.id, f"{record.address}#{record.try_number}#{self.part}")

    async def find(self) -> WaitRow | None:
        async with self.call.actor.backend.db.connection() as sql:
            return await store.find(sql, self.id)

    async def begin(
        self, sql: Sql, kind: WaitKind, timeout: float | None = None, **columns: Unpack[WaitColumns]
    ) -> WaitRow:
        expires_at = datetime.now(UTC) + timedelta(seconds=timeout) if timeout else None
        run_id, address = self.call.run.id, self.call.context.record.address
        return await store.insert(sql, run_id, self.id, address, kind, expires_at, columns)

    async def ended(self, wait: WaitRow) -> WaitRow:
        """Return the wait if it is answered or its time is up, and otherwise raise Waiting."""
        if wait.ended_at:
            return wait
        if not is_overdue(wait):
            raise Waiting(wait.expires_at)
        async with self.call.actor.backend.db.connection() as sql:
            return await store.end_if_open(sql, self.id)


def is_overdue(wait: WaitRow) -> bool:
    return bool(wait.expires_at and wait.expires_at <= datetime.now(UTC))
