"""Stores errands, the small pieces of Stepwell's own work that must get done, now or later.

The row is written with whatever calls for it, and stays until the work is done. Its workflow holds
the timer and the retries.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Self
from uuid import UUID

from stepwell.core.fairness import Share
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change

_COLUMNS = """
    id, kind, subject, argument, generation, failures,
    extract(epoch FROM due_at - now())::float AS due_in
"""
_UPSERT = """
    INSERT INTO errands AS e (kind, subject, due_at, argument)
    VALUES ($1, $2, now() + make_interval(secs => $3), $4)
    ON CONFLICT (kind, subject) DO UPDATE
    SET due_at = excluded.due_at, argument = $4, generation = e.generation + 1,
        failures = 0, checked_at = NULL
"""


@dataclass(frozen=True)
class ErrandRow(Row):
    """An errand that is still to be done."""

    QUERY = f"SELECT {_COLUMNS} FROM errands"

    id: UUID
    kind: str
    subject: UUID
    argument: Json
    generation: int
    """A number that grows each time that the errand is asked for again."""
    failures: int
    due_in: float
    """The seconds until it is due, which are negative once it is late."""


class Errand(StrEnum):
    """A kind of errand. Each has its stored name, and its purpose as Temporal's Web UI shows it."""

    purpose: str

    def __new__(cls, value: str, purpose: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.purpose = value, purpose
        return member

    SEND_NOTICE = "send-notice", "Send a notice of failures"
    SYNC_TIMER = "sync-timer", "Bring a schedule in line with its definition"
    SYNC_SUBSCRIPTION = "sync-subscription", "Update a trigger's subscription at its provider"
    FAN_OUT = "fan-out", "Hand an event to its subscriptions"
    FLUSH_GROUP = "flush-group", "Hand on a debounced or batched group of events"
    COUNT_TEXT = "count-text", "Count the text in a stored file"
    DROP_BLOB = "drop-blob", "Remove the bytes of a file that nothing uses"
    PURGE_FILE = "purge-file", "Purge a stored file whose time has run out"
    RELEASE_CELL_FILES = "release-cell-files", "Release the files that no row holds"
    PURGE_HISTORY = "purge-history", "Purge old history on request"
    APPLY_RETENTION = "apply-retention", "Purge history that is past its retention"
    WAKE_RUN = "wake-run", "Wake a run whose signal was lost"
    STOP_CHILD = "stop-child", "Stop a child that its run has given up"
    ASK_APPROVER = "ask-approver", "Ask an approver by mail"
    EXCHANGE_CODE = "exchange-code", "Exchange an OAuth code for tokens"
    READ_TOOLSET = "read-toolset", "Read the tools of a toolset"
    ANNOUNCE_INCIDENT = "announce-incident", "Announce an incident's opening or end"

    async def write(
        self, sql: Sql, subject: UUID, delay: float = 0, argument: Json = None
    ) -> ErrandRow:
        """Store the errand, which gets a workflow once the reconciler finds it late.

        That suits the far future, and fallbacks. A subject has one errand of each kind. Asking
        again moves it, and has it done again if it is under way.
        """
        query = f"{_UPSERT} RETURNING {_COLUMNS}"
        return await ErrandRow.one(sql, query, self, subject, delay, argument)

    async def send(
        self, change: Change, subject: UUID, delay: float = 0, argument: Json = None
    ) -> None:
        """Write the errand, and start its workflow once the change has committed."""
        query = f"{_UPSERT} RETURNING id, kind, {_CONCERNS.get(self, 'NULL')} AS concerns"
        errand = await ErrandToStart.one(change.sql, query, self, subject, delay, argument)
        change.followups.append(partial(start_workflow, change.backend, errand))

    async def call_off(self, sql: Sql, subject: UUID) -> bool:
        query = "DELETE FROM errands WHERE kind = $1 AND subject = $2 RETURNING 1"
        return bool(await sql.fetch(query, self, subject))


_BRIEF = (Errand.FAN_OUT, Errand.WAKE_RUN, Errand.STOP_CHILD)
"""The kinds that come in numbers and reach nothing outside, and so run as local activities."""


def _definition(id_: str) -> str:
    return f"(SELECT kind || '/' || name FROM definitions WHERE id = {id_})"


def _definition_of_wait(id_: str) -> str:
    run_id = f"(SELECT run_id FROM run_waits WHERE id = {id_})"
    return _definition(f"(SELECT definition_id FROM runs WHERE id = {run_id})")


_CONCERNS = {
    Errand.SEND_NOTICE: _definition("(SELECT account_id FROM notices WHERE id = e.subject)"),
    Errand.SYNC_TIMER: _definition("e.subject"),
    Errand.SYNC_SUBSCRIPTION: _definition("e.subject"),
    Errand.FAN_OUT: "(SELECT 'event-type/' || type FROM events WHERE id = e.subject)",
    Errand.FLUSH_GROUP: _definition(
        "(SELECT subscription_id FROM event_groups WHERE id = e.subject)"
    ),
    Errand.RELEASE_CELL_FILES: _definition("e.subject"),
    Errand.WAKE_RUN: _definition(
        "(SELECT definition_id FROM runs WHERE id = (e.argument ->> 0)::uuid)"
    ),
    Errand.STOP_CHILD: _definition_of_wait("e.subject"),
    Errand.ASK_APPROVER: _definition_of_wait("(e.argument ->> 0)::uuid"),
    Errand.EXCHANGE_CODE: _definition(
        "(SELECT connection_id FROM oauth_authorizations WHERE id = e.subject)"
    ),
    Errand.READ_TOOLSET: _definition("e.subject"),
    Errand.ANNOUNCE_INCIDENT: "(SELECT kind || '/' || name FROM incidents WHERE id = e.subject)",
}
"""SQL that names what the errand `e` concerns, for the kinds that concern something with a name."""

_CASES = " ".join(f"WHEN '{kind}' THEN {name}" for kind, name in _CONCERNS.items())


@dataclass(frozen=True)
class ErrandToStart(Row):
    """The columns that are needed to start an errand's workflow and to describe it."""

    QUERY = f"SELECT id, kind, CASE e.kind {_CASES} END AS concerns FROM errands e"

    id: UUID
    kind: str
    concerns: str | None


async def start_workflow(backend: Backend, errand: ErrandToStart) -> str:
    """Start the errand's workflow, or wake it, and return its id. Raises Unavailable."""
    kind, concerns = Errand(errand.kind), errand.concerns
    summary = f"{kind.purpose}: `{concerns}`" if concerns else kind.purpose
    share = Share(concerns or kind)
    return await backend.temporal.start_errand(
        str(errand.id), kind, summary, share, is_brief=kind in _BRIEF
    )


async def find(sql: Sql, id_: UUID) -> ErrandRow | None:
    return await ErrandRow.first(sql, f"{ErrandRow.QUERY} WHERE id = $1", id_)


async def find_to_start(sql: Sql, kind: Errand, subject: UUID) -> ErrandToStart | None:
    return await ErrandToStart.first(
        sql, f"{ErrandToStart.QUERY} WHERE kind = $1 AND subject = $2", kind, subject
    )


async def finish(sql: Sql, errand: ErrandRow) -> None:
    """Remove an errand that is done, unless it has been asked for again meanwhile."""
    await sql.execute(
        "DELETE FROM errands WHERE id = $1 AND generation = $2", errand.id, errand.generation
    )


async def postpone(sql: Sql, errand: ErrandRow, delay: float, failures: int) -> None:
    await sql.execute(
        """
        UPDATE errands SET due_at = now() + make_interval(secs => $3), failures = $4
        WHERE id = $1 AND generation = $2
        """,
        errand.id,
        errand.generation,
        delay,
        failures,
    )


async def late(sql: Sql, seconds: float, limit: int) -> list[ErrandToStart]:
    return await ErrandToStart.all(
        sql,
        f"""
        {ErrandToStart.QUERY} WHERE due_at < now() - make_interval(secs => $1)
            AND (checked_at IS NULL OR checked_at < now() - interval '5 minutes')
        ORDER BY due_at LIMIT $2
        """,
        seconds,
        limit,
    )


async def mark_checked(sql: Sql, id_: UUID) -> None:
    await sql.execute("UPDATE errands SET checked_at = now() WHERE id = $1", id_)
