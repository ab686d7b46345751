"""Stores jobs. Each change of state is one guarded statement, which says whether it landed.

A job that is not yet due is stored as PENDING and only shown as SCHEDULED, so becoming due writes
nothing.
"""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.errors import ErrorInfo
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.db import deleting
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.components.store import Version
from stepwell.resources.executions.chain_store import Ended, has_handler_incident
from stepwell.resources.executions.rows import StopRequest
from stepwell.resources.executions.store import JOBS, Claim, Conditions


def matching(
    status: Status | None,
    origin: str | None,
    since: datetime | None,
    until: datetime | None,
    root_id: UUID | None,
    parent_id: UUID | None,
    *,
    deleted: bool,
) -> Conditions:
    """Return the conditions for a list of jobs. A filter that is None lets every job pass."""
    return {
        **JOBS.with_status(status),
        "e.cause_type = $": origin,
        "e.created_at >= $": since,
        "e.created_at < $": until,
        "e.root_id = $": root_id,
        "e.parent_id = $": parent_id,
        "(e.deleted_at IS NOT NULL) = $": deleted,
    }


async def clock(sql: Sql) -> datetime:
    """Return the time by PostgreSQL's clock, which is the one that makes jobs due."""
    now: datetime = await sql.fetchval("SELECT clock_timestamp()")
    return now


async def bucket_of(sql: Sql, id_: UUID) -> bytes | None:
    bucket: bytes | None = await sql.fetchval("SELECT bucket FROM jobs WHERE id = $1", id_)
    return bucket


async def lock(sql: Sql, id_: UUID) -> None:
    await sql.execute("SELECT FROM jobs WHERE id = $1 FOR NO KEY UPDATE", id_)


async def lock_if_in_no_bucket(sql: Sql, id_: UUID) -> bool:
    """Lock a job unless its bucket must be locked first, and return whether it is locked."""
    query = "SELECT 1 FROM jobs WHERE id = $1 AND bucket IS NULL FOR NO KEY UPDATE"
    return bool(await sql.fetchval(query, id_))


async def lock_for_retry(sql: Sql, id_: UUID) -> None:
    """Make the manual retries of a job take turns, and keep the job from being purged meanwhile.

    This leaves the job's bucket alone, since the retry may go into another. Two retries that each
    held the bucket that the other goes into would deadlock.
    """
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended('retry/' || $1, 0))", str(id_))
    await sql.execute("SELECT FROM jobs WHERE id = $1 FOR KEY SHARE", id_)


async def claim_if_ready(
    sql: Sql,
    id_: UUID,
    token: UUID,
    seconds: float,
    executor_id: UUID,
    version: Version,
    hide_response: bool,
) -> Claim | None:
    """Claim a pending job that has its slot, or return None if that does not work.

    A job leaves PENDING only once, so its code never runs twice.
    """
    claimed = await sql.fetchrow(
        f"""
        UPDATE jobs SET status = 'PROCESSING', version = version + 1, started_at = now(),
            token = $2, lease_until = now() + make_interval(secs => $3), executor_id = $4,
            component_id = $5, component_version = $6, hide_response = $7
        WHERE id = $1 AND status = 'PENDING' AND (bucket IS NULL OR granted_at IS NOT NULL)
            AND (start_by IS NULL OR start_by > now())
        RETURNING {JOBS.has_queue("jobs.share_key")}
        """,
        id_,
        token,
        seconds,
        executor_id,
        version.component_id,
        version.number,
        hide_response,
    )
    return Claim(claimed[0]) if claimed else None


@dataclass(frozen=True)
class Heartbeat(Row):
    """The answer that a running job gets when it renews its lease."""

    QUERY = """
        UPDATE jobs SET lease_until = now() + make_interval(secs => $3),
            heartbeat_at = now(), progress = $4
        WHERE id = $1 AND token = $2 AND status = 'PROCESSING' RETURNING stop_request
    """

    stop_request: StopRequest | None


async def heartbeat(
    sql: Sql, id_: UUID, token: UUID, seconds: float, progress: Json
) -> Heartbeat | None:
    """Renew the lease, or return None if the token no longer holds the job."""
    return await Heartbeat.first(sql, Heartbeat.QUERY, id_, token, seconds, progress)


async def set_progress(sql: Sql, id_: UUID, progress: Json) -> None:
    await sql.execute(
        "UPDATE jobs SET progress = $2 WHERE id = $1 AND status = 'PROCESSING'", id_, progress
    )


async def end_if_open(
    sql: Sql,
    id_: UUID,
    status: Status,
    error: ErrorInfo | None,
    result_id: UUID | None,
    *,
    is_measured: bool,
) -> Ended | None:
    """End the job, or return None if it has ended already."""
    ended = await sql.fetchrow(
        f"""
        UPDATE jobs SET status = $2, error = $3, result_id = $4,
            is_measured = $5 AND status = 'PROCESSING',
            version = version + 1, finished_at = clock_timestamp(),
            wake_wanted_at = CASE WHEN status = 'PENDING' THEN now() END
        WHERE id = $1 AND finished_at IS NULL
        RETURNING {has_handler_incident("jobs")}
        """,
        id_,
        status,
        error and error.as_json(),
        result_id,
        is_measured,
    )
    return Ended(ended[0]) if ended else None


async def request_stop(sql: Sql, id_: UUID, request: StopRequest) -> bool:
    requested = await sql.fetch(
        """
        UPDATE jobs SET stop_request = $2, version = version + 1
        WHERE id = $1 AND status = 'PROCESSING' AND stop_request IS NULL RETURNING 1
        """,
        id_,
        request.as_json(),
    )
    return bool(requested)


async def insert_retry(
    sql: Sql, parent_id: UUID, id_: UUID, delay: float, *, keeps_bucket: bool
) -> None:
    await sql.execute(
        """
        INSERT INTO jobs (
            id, workflow_id, cause_type, cause_id, parent_id, attempt, scheduled_for,
            bypasses_bucket, key_hash, template_input,
            definition_id, initiator_id, depth, input_id, root_id, nominal_time, hide_request,
            bucket_key, bucket_limit, bucket_ttl, trace, chain, share_key, priority
        )
        SELECT $2::uuid, 'job-' || $2::uuid, 'retry', id, id, attempt + 1,
            finished_at + make_interval(secs => $3), NOT $4, key_hash, template_input,
            definition_id, initiator_id, depth, input_id, root_id, nominal_time, hide_request,
            bucket_key, bucket_limit, bucket_ttl, trace, chain, share_key, priority
        FROM jobs WHERE id = $1
        """,
        parent_id,
        id_,
        delay,
        keeps_bucket,
    )


async def make_due(sql: Sql, id_: UUID) -> bool:
    moved = await sql.fetch(
        """
        UPDATE jobs SET scheduled_for = now(), wake_wanted_at = now(), version = version + 1
        WHERE id = $1 AND status = 'PENDING' AND scheduled_for > statement_timestamp()
        RETURNING 1
        """,
        id_,
    )
    return bool(moved)


async def set_deleted(sql: Sql, id_: UUID, is_deleted: bool) -> bool:
    return await deleting.set_deleted(sql, "jobs", id_, is_deleted, "version = version + 1")


async def last_in_lineage(sql: Sql, root_id: UUID) -> UUID:
    id_: UUID = await sql.fetchval(
        "SELECT id FROM jobs WHERE root_id = $1 ORDER BY seq DESC LIMIT 1", root_id
    )
    return id_


async def mark_awake(sql: Sql, id_: UUID) -> None:
    """Note that the job's workflow has just read it. The caller holds the job's lock."""
    await sql.execute(
        """
        UPDATE jobs SET is_dispatched = true, wake_wanted_at = NULL
        WHERE id = $1 AND (NOT is_dispatched OR wake_wanted_at IS NOT NULL)
        """,
        id_,
    )


@dataclass(frozen=True)
class UnwokenJob(Row):
    """A job whose workflow may have missed a signal."""

    QUERY = """
        SELECT id, workflow_id, wake_wanted_at FROM jobs
        WHERE wake_wanted_at < now() - make_interval(secs => $1) ORDER BY wake_wanted_at LIMIT $2
    """

    id: UUID
    workflow_id: str
    wake_wanted_at: datetime


async def unwoken(sql: Sql, older_than: float, limit: int) -> list[UnwokenJob]:
    return await UnwokenJob.all(sql, UnwokenJob.QUERY, older_than, limit)


async def mark_signalled(sql: Sql, id_: UUID, wanted_at: datetime) -> None:
    """Note that the job was signalled, unless there has been a new reason to wake it since."""
    await sql.execute(
        "UPDATE jobs SET wake_wanted_at = NULL WHERE id = $1 AND wake_wanted_at = $2",
        id_,
        wanted_at,
    )


async def overdue(sql: Sql) -> list[UUID]:
    """Return the jobs whose lease has run out, or that have missed their `start_by`."""
    rows = await sql.fetch(
        """
        SELECT id FROM jobs WHERE status = 'PROCESSING' AND lease_until <= now()
        UNION ALL SELECT id FROM jobs WHERE status = 'PENDING' AND start_by <= now()
        """
    )
    return [row["id"] for row in rows]


async def seconds_until_a_lease_lapses(sql: Sql) -> float | None:
    seconds: float | None = await sql.fetchval(
        """
        SELECT extract(epoch FROM min(lease_until) - now())::float FROM jobs
        WHERE status = 'PROCESSING'
        """
    )
    return seconds
