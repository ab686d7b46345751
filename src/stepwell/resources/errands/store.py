"""Errands: small pieces of Stepwell's own work that must get done, now or later.

The row is written with whatever calls for it, and stays until the work is done. Its workflow
holds the timer and the retries.
"""

from enum import StrEnum
from functools import partial
from uuid import UUID

import asyncpg

from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.resources.change import Change


class Errand(StrEnum):
    SEND_NOTICE = "send-notice"
    SYNC_TIMER = "sync-timer"
    SYNC_SUBSCRIPTION = "sync-subscription"
    FAN_OUT = "fan-out"
    FLUSH_GROUP = "flush-group"
    COUNT_TEXT = "count-text"
    DROP_BLOB = "drop-blob"
    PURGE_FILE = "purge-file"
    RELEASE_CELL_FILES = "release-cell-files"
    PURGE_HISTORY = "purge-history"
    APPLY_RETENTION = "apply-retention"
    WAKE_RUN = "wake-run"
    STOP_CHILD = "stop-child"
    ASK_APPROVER = "ask-approver"
    EXCHANGE_CODE = "exchange-code"
    READ_TOOLSET = "read-toolset"
    ANNOUNCE_INCIDENT = "announce-incident"

    async def write(
        self, sql: Sql, subject: UUID, delay: float = 0, argument: Json = None
    ) -> asyncpg.Record:
        """With no workflow until the reconciler finds it late: for the far future, or a fallback.

        A subject has one errand of each kind. Asking again moves it, and has it done again if it
        is under way.
        """
        [errand] = await sql.fetch(
            """
            INSERT INTO errands AS e (kind, subject, due_at, argument)
            VALUES ($1, $2, now() + make_interval(secs => $3), $4)
            ON CONFLICT (kind, subject) DO UPDATE
            SET due_at = excluded.due_at, argument = $4, generation = e.generation + 1,
                failures = 0, checked_at = NULL
            RETURNING id, generation
            """,
            self,
            subject,
            delay,
            argument,
        )
        return errand

    async def send(
        self, change: Change, subject: UUID, delay: float = 0, argument: Json = None
    ) -> None:
        id_ = (await self.write(change.sql, subject, delay, argument))["id"]
        change.followups.append(partial(change.backend.temporal.start_errand, str(id_), self))

    async def call_off(self, sql: Sql, subject: UUID) -> bool:
        query = "DELETE FROM errands WHERE kind = $1 AND subject = $2 RETURNING 1"
        return bool(await sql.fetch(query, self, subject))


async def find(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    return await sql.fetchrow(
        "SELECT *, extract(epoch FROM due_at - now())::float AS due_in FROM errands WHERE id = $1",
        id_,
    )


async def id_of(sql: Sql, kind: Errand, subject: UUID) -> UUID | None:
    """Return the id of the subject's errand of this kind, unless that is done."""
    query = "SELECT id FROM errands WHERE kind = $1 AND subject = $2"
    id_: UUID | None = await sql.fetchval(query, kind, subject)
    return id_


async def finish(sql: Sql, errand: asyncpg.Record) -> None:
    """Unless it has been asked for again meanwhile."""
    await sql.execute(
        "DELETE FROM errands WHERE id = $1 AND generation = $2", errand["id"], errand["generation"]
    )


async def postpone(sql: Sql, errand: asyncpg.Record, delay: float, failures: int) -> None:
    await sql.execute(
        """
        UPDATE errands SET due_at = now() + make_interval(secs => $3), failures = $4
        WHERE id = $1 AND generation = $2
        """,
        errand["id"],
        errand["generation"],
        delay,
        failures,
    )


async def late(sql: Sql, seconds: float, limit: int) -> list[asyncpg.Record]:
    return await sql.fetch(
        """
        SELECT id, kind FROM errands WHERE due_at < now() - make_interval(secs => $1)
            AND (checked_at IS NULL OR checked_at < now() - interval '5 minutes')
        ORDER BY due_at LIMIT $2
        """,
        seconds,
        limit,
    )


async def mark_checked(sql: Sql, id_: UUID) -> None:
    await sql.execute("UPDATE errands SET checked_at = now() WHERE id = $1", id_)
