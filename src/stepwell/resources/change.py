"""A transaction, and the workflows to start or wake once it has committed."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

import structlog

from stepwell.core.errors import Unavailable
from stepwell.core.together import together
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend

log = structlog.get_logger()

Followup = Callable[[], Awaitable[object]]


@dataclass(frozen=True)
class Change:
    backend: Backend
    sql: Sql
    followups: list[Followup] = field(default_factory=list)
    """The work to do after the commit. The rows record it too, for the reconciler if it is lost."""
    despite_rollback: list[Followup] = field(default_factory=list)
    """The work to do once the transaction has ended, whether or not it has committed."""

    @asynccontextmanager
    async def savepoint(self) -> AsyncIterator["Change"]:
        """Begin a part of this change that leaves no rows or followups behind if it fails."""
        part = replace(self, followups=[])
        async with self.sql.transaction():
            yield part
        self.followups.extend(part.followups)


@asynccontextmanager
async def changing(backend: Backend, later: list[Followup] | None = None) -> AsyncIterator[Change]:
    """Open a transaction, and carry out its followups once it has committed.

    With `later`, they are added to that list instead, so that many changes wait for Temporal once.
    """
    in_any_case: list[Followup] = []
    try:
        async with backend.db.transaction() as sql:
            yield (change := Change(backend, sql, despite_rollback=in_any_case))
    finally:
        if in_any_case:
            await follow_up(in_any_case)
    if later is None:
        await follow_up(change.followups)
    else:
        later += change.followups


async def follow_up(followups: list[Followup]) -> None:
    if len(followups) == 1:  # This needs no task, which would cost more than many a followup.
        await _attempt(followups[0])
    elif followups:
        await together(map(_attempt, followups))


async def _attempt(followup: Followup) -> None:
    try:
        await followup()
    except Unavailable as error:
        log.warning("A change is stored, and waits for Temporal", cause=str(error))
