"""Stores the claims on top-level steps, and counts how often each has lost its worker."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.interpreter.records import StepRecord
from stepwell.core.interpreter.state import StepState
from stepwell.db.database import Sql
from stepwell.db.rows import Row

# The lock makes a step wait for a run that is being closed, and then see that it is.
OPEN_RUN = "SELECT id FROM runs WHERE id = $1 AND status = 'PROCESSING' FOR SHARE"
CLOSING_RUN = OPEN_RUN.replace("FOR SHARE", "FOR NO KEY UPDATE")
"""The same for a transaction that goes on to close the run, which a weaker lock could deadlock."""
HELD_STEP = "run_id = $1 AND path = '' AND token = $2 AND status = 'PROCESSING'"
_RELEASED = "'-infinity'"
"""The end of a lease that was given up. One that ends in any other way was lost."""
_WAS_LOST = f"s.status = 'PROCESSING' AND s.lease_until > {_RELEASED} AND s.token <> $2"


@dataclass(frozen=True)
class Claim(Row):
    """A step that has just been claimed, with what its earlier claims left."""

    QUERY = f"""
        WITH run AS ({OPEN_RUN})
        INSERT INTO run_steps AS s
            (run_id, path, step_id, type, status, input_ids, started_at, token, lease_until, claims)
        SELECT id, '', $4, $5, 'PROCESSING', $6, $7, $2, now() + make_interval(secs => $3), 1
        FROM run
        ON CONFLICT (run_id, path, step_id) DO UPDATE
        SET status = 'PROCESSING', token = $2, lease_until = excluded.lease_until,
            claims = s.claims + 1,
            (losses, ended_inside) = (
                SELECT CASE
                        WHEN ended > s.ended_inside THEN 0
                        WHEN {_WAS_LOST} THEN s.losses + 1
                        -- A step also waits on its way to a subprocess, which is no progress.
                        WHEN s.status = 'WAITING' AND NOT $8 THEN 0
                        ELSE s.losses
                    END,
                    greatest(ended, s.ended_inside)
                FROM (
                    SELECT count(*) AS ended FROM run_steps i
                    WHERE {_WAS_LOST} AND i.run_id = $1 AND i.path ^@ ($4 || '/')
                        AND i.finished_at IS NOT NULL
                ) inside
            )
        WHERE s.status = 'WAITING'
            OR s.status = 'PROCESSING' AND (s.lease_until <= now() OR s.token = $2)
        RETURNING claims, losses, state, started_at
        """

    claims: int
    losses: int
    state: StepState
    started_at: datetime | None


async def claim(
    sql: Sql, id_: UUID, record: StepRecord, token: UUID, seconds: float, *, in_subprocess: bool
) -> Claim | None:
    """Claim a step, or return None if another token holds it, or it or its run has ended."""
    return await Claim.first(
        sql,
        Claim.QUERY,
        id_,
        token,
        seconds,
        record.step_id,
        record.type,
        [each.id for each in record.input],
        record.started_at,
        in_subprocess,
    )


_EXTEND = f"UPDATE run_steps SET lease_until = now() + make_interval(secs => $3) WHERE {HELD_STEP}"


async def extend(sql: Sql, id_: UUID, token: UUID, seconds: float) -> bool:
    """Extend the lease, and return whether the token still holds its step."""
    return bool(await sql.fetch(f"{_EXTEND} RETURNING 1", id_, token, seconds))


async def extend_unlocked(sql: Sql, run_ids: Mapping[UUID, UUID], seconds: float) -> set[UUID]:
    """Extend the leases of these tokens, each given with its run, and return those that were.

    A locked row is passed over, so that no run holds up the leases of the others.
    """
    rows = await sql.fetch(
        f"""
        WITH held AS (
            SELECT run_id, step_id FROM run_steps
            JOIN unnest($1::uuid[], $2::uuid[]) AS given (token, run_id) USING (run_id, token)
            WHERE path = '' AND status = 'PROCESSING' AND lease_until > {_RELEASED}
            FOR NO KEY UPDATE OF run_steps SKIP LOCKED
        )
        UPDATE run_steps s SET lease_until = now() + make_interval(secs => $3) FROM held
        WHERE s.run_id = held.run_id AND s.path = '' AND s.step_id = held.step_id
        RETURNING token
        """,
        list(run_ids),
        list(run_ids.values()),
        seconds,
    )
    return {row["token"] for row in rows}


async def keep_for_open_run(sql: Sql, id_: UUID, token: UUID, seconds: float) -> bool:
    """Extend the lease on any step that the token holds, and return whether the run is open."""
    query = f"WITH kept AS ({_EXTEND}) SELECT 1 FROM runs WHERE id = $1 AND finished_at IS NULL"
    return bool(await sql.fetch(query, id_, token, seconds))


async def release(sql: Sql, id_: UUID, token: UUID) -> None:
    """Let any worker take the token's step at once."""
    query = f"UPDATE run_steps SET lease_until = {_RELEASED} WHERE {HELD_STEP}"
    await sql.execute(query, id_, token)


async def show_as_waiting(sql: Sql, id_: UUID, cause: str) -> None:
    """Mark as WAITING the steps that were released to go on elsewhere, and wait for this cause."""
    await sql.execute(
        f"""
        WITH run AS ({OPEN_RUN})
        UPDATE run_steps SET status = 'WAITING' FROM run
        WHERE run_id = run.id AND path = '' AND status = 'PROCESSING'
            AND lease_until = {_RELEASED} AND strpos(detail::text, $2) > 0
        """,
        id_,
        cause,
    )


async def lapse(sql: Sql, id_: UUID, token: UUID) -> None:
    """Let any worker take the token's step at once, and count that as a loss."""
    await extend(sql, id_, token, 0)
