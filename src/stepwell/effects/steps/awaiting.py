"""One thing that a step waits for, other than time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

import asyncpg

from stepwell.core.interpreter.waiting import Waiting
from stepwell.db.database import Sql
from stepwell.effects.steps.call import StepCall
from stepwell.resources.waits import store


@dataclass(frozen=True)
class Awaiting:
    call: StepCall
    part: str = ""
    """What tells it from the others, in a step that waits more than once."""

    @property
    def id(self) -> UUID:
        record = self.call.context.record
        return uuid5(self.call.run["id"], f"{record.address}#{record.try_number}#{self.part}")

    async def find(self) -> asyncpg.Record | None:
        async with self.call.actor.backend.db.connection() as sql:
            return await store.find(sql, self.id)

    async def begin(
        self, sql: Sql, kind: str, timeout: float | None = None, **columns: Any
    ) -> asyncpg.Record:
        return await store.insert(
            sql,
            self.call.run["id"],
            id=self.id,
            address=self.call.context.record.address,
            kind=kind,
            expires_at=timeout and datetime.now(UTC) + timedelta(seconds=timeout),
            **columns,
        )

    async def ended(self, wait: asyncpg.Record) -> asyncpg.Record:
        """The wait once it has been answered or its time is up. Until then, raises Waiting."""
        if wait["ended_at"]:
            return wait
        if not is_overdue(wait):
            raise Waiting(wait["expires_at"])
        async with self.call.actor.backend.db.connection() as sql:
            return await store.end_if_open(sql, self.id)


def is_overdue(wait: asyncpg.Record) -> bool:
    return bool(wait["expires_at"] and wait["expires_at"] <= datetime.now(UTC))
