"""The files of a project, by path. Each path has one current file."""

from datetime import timedelta
from uuid import UUID

import asyncpg

from stepwell.db.database import Sql
from stepwell.resources.files import store as files
from stepwell.resources.files.store import File

SELECT = "SELECT * FROM (SELECT * FROM files WHERE home = 'project' AND expires_at IS NULL) AS f"


async def lock(sql: Sql, project_id: UUID, path: str) -> None:
    await sql.execute(
        "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", f"{project_id}/{path}"
    )


async def find_at(sql: Sql, project_id: UUID, path: str) -> asyncpg.Record | None:
    return await sql.fetchrow(f"{SELECT} WHERE home_id = $1 AND path = $2", project_id, path)


async def put(sql: Sql, file: File) -> bool:
    """Whether it took another's place."""
    where = "home_id = $2 AND path = $3"
    replaced = await files.release(
        sql, files.KEPT_AFTER_REPLACEMENT, where, file.home_id, file.path
    )
    await files.add(sql, file)
    return bool(replaced)


async def remove(sql: Sql, project_id: UUID, path: str) -> None:
    """Along with those that it replaced."""
    await files.release(sql, timedelta(0), "home_id = $2 AND path = $3", project_id, path)
