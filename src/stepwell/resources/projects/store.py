"""Stores the files of a project by path. Each path has one current file."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row
from stepwell.resources.files import store as files
from stepwell.resources.files.store import File, Home


@dataclass(frozen=True)
class ProjectFileRow(Row):
    """The current file at one path of a project."""

    QUERY = """
        SELECT id, seq, home_id, name, mime, size, blob_id, path, created_at
        FROM (SELECT * FROM files WHERE home = 'project' AND expires_at IS NULL) AS f
    """

    id: UUID
    seq: int
    home_id: UUID
    name: str
    mime: str
    size: int
    blob_id: UUID
    path: str
    created_at: datetime

    @property
    def file(self) -> File:
        return File(
            self.id,
            Home.PROJECT,
            self.home_id,
            self.name,
            self.mime,
            self.size,
            self.blob_id,
            self.path,
        )


async def lock(sql: Sql, project_id: UUID, path: str) -> None:
    await sql.execute(
        "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", f"{project_id}/{path}"
    )


async def find_at(sql: Sql, project_id: UUID, path: str) -> ProjectFileRow | None:
    query = f"{ProjectFileRow.QUERY} WHERE home_id = $1 AND path = $2"
    return await ProjectFileRow.first(sql, query, project_id, path)


async def page(
    sql: Sql, project_id: UUID, place: str | None, window: Window
) -> Page[ProjectFileRow]:
    where = {"home_id = $": project_id, "(path = $ OR path ^@ (rtrim($, '/') || '/'))": place}
    return await page_of(sql, ProjectFileRow, where, window)


async def put(sql: Sql, file: File) -> bool:
    """Store a file, and return whether it took another's place."""
    where = "home_id = $2 AND path = $3"
    replaced = await files.release(
        sql, files.KEPT_AFTER_REPLACEMENT, where, file.home_id, file.path
    )
    await files.add(sql, file)
    return bool(replaced)


async def remove(sql: Sql, project_id: UUID, path: str) -> None:
    """Remove the file at a path, along with those that it replaced."""
    await files.release(sql, timedelta(0), "home_id = $2 AND path = $3", project_id, path)
