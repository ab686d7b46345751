"""What jobs print."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from stepwell.core.logs import LogLine
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, fetch_page


class LogLineView(View):
    number: int
    at: datetime
    stream: str
    text: str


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


async def page(sql: Sql, id_: UUID, window: Window) -> Page[LogLineView]:
    select, where = "SELECT * FROM job_logs", {"job_id = $": id_}
    return await fetch_page(
        sql, select, where, window, LogLineView.of, position="number", newest_first=False
    )
