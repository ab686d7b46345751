"""One round of the reconciler, in which no repair's failure holds up another."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import structlog

from stepwell.core.errors import Failure, Unavailable
from stepwell.core.incidents import IncidentCause, Subject
from stepwell.core.jsonvalue import Json
from stepwell.core.together import each_of
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.incidents import reporting
from stepwell.resources.repairs import store
from stepwell.resources.repairs.store import RepairState

log = structlog.get_logger()

BATCH = 25
GRACE_SECONDS = 3
"""The process that accepted a start usually has its workflow running well within this."""
FAILURES_BEFORE_INCIDENT = 5
_AT_ONCE = 3
"""The number of repairs that are made at once.

More would take the connections that runs need. Fewer would queue behind a search that hangs.
"""


@dataclass
class Cursor:
    """The place from which a repair goes on. It is kept as the repair left it, even on failure."""

    at: Json = None

    def advance(self, seqs: Sequence[int], page_size: int) -> None:
        """Go on behind the rows with these numbers, or from the beginning if they are the last."""
        self.at = seqs[-1] if len(seqs) == page_size else None


@dataclass(frozen=True)
class Repair:
    name: str
    work: Callable[[Cursor], Awaitable[object]]
    every: int = 1
    """The number of rounds from one attempt at this repair to the next."""


async def make_round(backend: Backend, stages: Sequence[Sequence[Repair]], number: int) -> None:
    """Make the repairs that are due, a stage at a time, and record how each went."""
    async with backend.db.connection() as sql:
        before = await store.states(sql)
    attempts: list[_Attempt] = []
    for stage in stages:
        due = [
            _Attempt(repair, before.get(repair.name, RepairState(repair.name)))
            for repair in stage
            if number % repair.every == 0
        ]
        await each_of((attempt.make() for attempt in due), _AT_ONCE)
        attempts += due
    async with changing(backend) as change:
        await store.save(change.sql, [attempt.state for attempt in attempts])
        for attempt in attempts:
            await report_streak(
                change, attempt.repair.name, attempt.earlier.failures, attempt.error
            )


@dataclass
class _Attempt:
    repair: Repair
    earlier: RepairState
    error: Exception | None = None

    async def make(self) -> None:
        cursor, name = Cursor(self.earlier.cursor), self.repair.name
        try:
            await self.repair.work(cursor)
        except Unavailable as error:
            self.error = error
            log.warning("A repair waits for a service", repair=name, cause=str(error))
        except Exception as error:
            self.error = error
            log.exception("A repair failed", repair=name)
        self.state = RepairState(name, cursor.at, self.earlier.failures + 1 if self.error else 0)


async def report_streak(change: Change, name: str, failures: int, error: Exception | None) -> None:
    """Keep a repair's incident in step with its latest try, which follows so many failures."""
    subject = Subject.repair(name)
    if error is None and failures >= FAILURES_BEFORE_INCIDENT:
        await reporting.resolve(change, subject, IncidentCause.REPAIR)
    elif error and failures + 1 >= FAILURES_BEFORE_INCIDENT:
        # The message of an unforeseen error may quote a secret.
        why = (
            str(error)
            if isinstance(error, Unavailable | Failure)
            else "A worker's log has the cause."
        )
        message = f"It has failed {failures + 1} times in a row ({type(error).__name__}). {why}"
        await reporting.report(change, subject, IncidentCause.REPAIR, "repair_failed", message)
