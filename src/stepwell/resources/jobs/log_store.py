"""Stores the lines that jobs print."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.logs import LogLine
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row


@dataclass(frozen=True)
class LogLineRow(Row):
    QUERY = "SELECT number, at, stream, text FROM job_logs"

    number: int
    at: datetime
    stream: str
    text: bytes


async def append(sql: Sql, id_: UUID, lines: Sequence[LogLine]) -> None:
    await sql.execute(
        """
        INSERT INTO job_logs (job_id, number, at, stream, text)
        SELECT $1, * FROM unnest($2::bigint[], $3::timestamptz[], $4::text[], $5::bytea[])
        ON CONFLICT DO NOTHING
        """,
        id_,
        *zip(
            *((each.number, each.at, each.stream, each.text.encode()) for each in lines),
            strict=True,
        ),
    )


async def page(sql: Sql, id_: UUID, window: Window) -> Page[LogLineRow]:
    where = {"job_id = $": id_}
    return await page_of(sql, LogLineRow, where, window, position="number", newest_first=False)
