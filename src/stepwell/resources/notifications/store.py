"""Stores notification preferences, the notices that wait to be sent, and system messages."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

MOST_JOBS_LISTED = 20

IntermediateAttempts = Literal["final", "digest", "every"]


class Preferences(View):
    system_messages: bool = False
    email: bool = False
    intermediate_attempts: IntermediateAttempts = "digest"


class SystemMessage(View):
    id: UUID
    subject: str
    body: Json
    job_ids: list[UUID]
    run_id: UUID | None
    incident_id: UUID | None
    link: str
    """A link to the run, the incident, or the latest of the jobs."""
    created_at: datetime
    read_at: datetime | None


@dataclass(frozen=True)
class NoticeRow(Row):
    QUERY = "SELECT * FROM notices"

    id: UUID
    account_id: UUID
    channel: Literal["system", "email"]
    job_ids: list[UUID]
    run_id: UUID | None
    incident_id: UUID | None
    failures: int
    is_digest: bool
    is_open: bool
    """Whether it is a digest that still takes further failures."""


@dataclass(frozen=True)
class SystemMessageRow(Row):
    QUERY = "SELECT * FROM system_messages"

    id: UUID
    seq: int
    account_id: UUID
    subject: str
    body: Json
    job_ids: list[UUID]
    run_id: UUID | None
    incident_id: UUID | None
    link: str
    created_at: datetime
    read_at: datetime | None


async def preferences(sql: Sql, account_id: UUID) -> Preferences:
    row = await sql.fetchrow(
        "SELECT * FROM notification_preferences WHERE account_id = $1", account_id
    )
    return Preferences.of(row or {})


async def set_preferences(sql: Sql, account_id: UUID, chosen: Preferences) -> None:
    await sql.execute(
        """
        INSERT INTO notification_preferences VALUES ($1, $2, $3, $4) ON CONFLICT (account_id)
        DO UPDATE SET system_messages = $2, email = $3, intermediate_attempts = $4
        """,
        account_id,
        chosen.system_messages,
        chosen.email,
        chosen.intermediate_attempts,
    )


async def queue(
    sql: Sql, job_id: UUID | None, run_id: UUID | None, incident_id: UUID | None, *, is_final: bool
) -> list[NoticeRow]:
    """Queue a notice for each subscriber and channel, or join a digest. Return the new ones."""
    rows = await NoticeRow.all(
        sql,
        f"""
        INSERT INTO notices AS n
            (account_id, channel, job_ids, run_id, incident_id, is_digest, is_open)
        SELECT account_id, channel, array_remove(ARRAY[$1::uuid], NULL), $3, $4,
            is_digest, is_digest
        FROM notification_preferences,
            LATERAL (VALUES ('system', system_messages), ('email', email)) AS c (channel, is_on),
            LATERAL (SELECT NOT $2 AND intermediate_attempts = 'digest') AS d (is_digest)
        WHERE is_on AND ($2 OR intermediate_attempts <> 'final')
        ORDER BY account_id, channel
        ON CONFLICT (account_id, channel) WHERE is_open DO UPDATE
        SET job_ids = (excluded.job_ids || n.job_ids)[:{MOST_JOBS_LISTED}],
            failures = n.failures + 1
        RETURNING *
        """,
        job_id,
        is_final,
        run_id,
        incident_id,
    )
    return [row for row in rows if row.failures == 1]


async def seal(sql: Sql, id_: UUID) -> NoticeRow | None:
    """Close a notice to further failures and return it, or None if it has been sent."""
    query = "UPDATE notices SET is_open = false WHERE id = $1 RETURNING *"
    return await NoticeRow.first(sql, query, id_)


async def drop(sql: Sql, id_: UUID) -> None:
    await sql.execute("DELETE FROM notices WHERE id = $1", id_)


async def add_message(sql: Sql, notice: NoticeRow, subject: str, body: str, link: str) -> None:
    await sql.execute(
        """
        INSERT INTO system_messages
            (id, account_id, job_ids, subject, body, link, run_id, incident_id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING
        """,
        notice.id,
        notice.account_id,
        notice.job_ids,
        subject,
        body,
        link,
        notice.run_id,
        notice.incident_id,
    )


async def messages(
    sql: Sql, account_id: UUID, window: Window, unread: bool | None
) -> Page[SystemMessage]:
    where = {"account_id = $": account_id, "(read_at IS NULL) = $": unread}
    return (await page_of(sql, SystemMessageRow, where, window)).map(SystemMessage.of)


async def mark_read(sql: Sql, account_id: UUID, id_: UUID) -> SystemMessage | None:
    row = await SystemMessageRow.first(
        sql,
        """
        UPDATE system_messages SET read_at = coalesce(read_at, now())
        WHERE id = $1 AND account_id = $2 RETURNING *
        """,
        id_,
        account_id,
    )
    return SystemMessage.of(row) if row else None
