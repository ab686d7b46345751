"""Jobs and their logs. Each change of state is one guarded statement."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from stepwell.core.jsonvalue import Json
from stepwell.core.logs import LogLine
from stepwell.core.status import Status
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.notifications import CHANNEL
from stepwell.db.paging import Page, Window, fetch_page
from stepwell.resources.components.store import Version


class LogLineView(View):
    number: int
    at: datetime
    stream: str
    text: str


async def claim_if_pending(
    sql: Sql, id_: UUID, token: UUID, seconds: float, executor_id: UUID, version: Version
) -> bool:
    """A job leaves PENDING once, so its code never runs twice."""
    claimed = await sql.fetch(
        """
        UPDATE jobs SET status = 'PROCESSING', started_at = now(), token = $2,
            lease_until = now() + make_interval(secs => $3),
            executor_id = $4, component_id = $5, component_version = $6
        WHERE id = $1 AND status = 'PENDING' RETURNING 1
        """,
        id_,
        token,
        seconds,
        executor_id,
        version.component_id,
        version.number,
    )
    return bool(claimed)


async def extend_claim(sql: Sql, id_: UUID, token: UUID, seconds: float) -> bool:
    held = await sql.fetch(
        """
        UPDATE jobs SET lease_until = now() + make_interval(secs => $3)
        WHERE id = $1 AND token = $2 AND status = 'PROCESSING' RETURNING 1
        """,
        id_,
        token,
        seconds,
    )
    return bool(held)


async def _end(
    sql: Sql,
    guard: str,
    id_: UUID,
    status: Status,
    error: Json,
    result_id: UUID | None,
    *more: object,
) -> None:
    await sql.execute(
        f"""
        UPDATE jobs SET status = $2, error = $3, result_id = $4, finished_at = now()
        WHERE id = $1 AND {guard} RETURNING pg_notify('{CHANNEL}', id::text)
        """,
        id_,
        status,
        error,
        result_id,
        *more,
    )


async def end_if_held(
    sql: Sql, id_: UUID, token: UUID, status: Status, error: Json, result_id: UUID | None
) -> None:
    await _end(sql, "status = 'PROCESSING' AND token = $5", id_, status, error, result_id, token)


async def fail_if_pending(sql: Sql, id_: UUID, error: Json) -> None:
    await _end(sql, "status = 'PENDING'", id_, Status.ERROR, error, None)


async def fail_if_abandoned(sql: Sql, id_: UUID, error: Json) -> None:
    await _end(
        sql, "status = 'PROCESSING' AND lease_until <= now()", id_, Status.ERROR, error, None
    )


async def append_log(sql: Sql, id_: UUID, lines: Sequence[LogLine]) -> None:
    await sql.execute(
        """
        INSERT INTO job_logs (job_id, number, at, stream, text)
        SELECT $1, * FROM unnest($2::integer[], $3::timestamptz[], $4::text[], $5::bytea[])
        ON CONFLICT DO NOTHING
        """,
        id_,
        *zip(
            *((each.number, each.at, each.stream, each.text.encode()) for each in lines),
            strict=True,
        ),
    )


async def log_page(sql: Sql, id_: UUID, window: Window) -> Page[LogLineView]:
    return await fetch_page(
        sql,
        "SELECT * FROM job_logs",
        {"job_id = $": id_},
        window,
        LogLineView.of,
        position="number",
        newest_first=False,
    )
