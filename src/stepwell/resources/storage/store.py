"""Storage entries and their versions. The content of a version is a blob with the version's id."""

from datetime import datetime
from typing import Any
from uuid import UUID

import asyncpg

from stepwell.core.access import Kind, Resource
from stepwell.core.jsonvalue import Json
from stepwell.db import deleting
from stepwell.db.database import Sql

SELECT = """
    SELECT e.id, e.seq, e.path, e.owner_id, owner.name AS owner, e.expires_at, e.deleted_at,
        v.id AS blob_id, v.number AS version, v.size, v.sha256, v.mime_type, v.metadata,
        v.statistics, v.cause_type, v.cause_id, v.depth, v.created_at
    FROM storage_entries e
    JOIN definitions owner ON owner.id = e.owner_id
    JOIN storage_versions v ON v.entry_id = e.id
"""
IS_LATEST = "v.number = e.version"


def resource(path: str, entry: asyncpg.Record | None) -> Resource:
    return Resource(Kind.STORAGE, path, entry["owner_id"] if entry else None)


async def lock(sql: Sql, path: str) -> None:
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended('storage/' || $1, 0))", path)


async def find(sql: Sql, id_: UUID, version: int | None = None) -> asyncpg.Record | None:
    return await sql.fetchrow(
        f"{SELECT} WHERE e.id = $1 AND v.number = coalesce($2::bigint, e.version)", id_, version
    )


async def find_at(sql: Sql, path: str) -> asyncpg.Record | None:
    return await sql.fetchrow(f"{SELECT} WHERE e.path = $1 AND {IS_LATEST}", path)


async def find_by_blob(sql: Sql, blob_id: UUID) -> asyncpg.Record | None:
    return await sql.fetchrow(f"{SELECT} WHERE v.id = $1", blob_id)


async def hold_version(sql: Sql, blob_id: UUID) -> bool:
    """Whether it is there. If so, it stays until this transaction ends."""
    query = "SELECT 1 FROM storage_versions WHERE id = $1 FOR KEY SHARE"
    return bool(await sql.fetch(query, blob_id))


async def find_by_key(sql: Sql, start_key: bytes | None) -> asyncpg.Record | None:
    return await sql.fetchrow(f"{SELECT} WHERE v.start_key = $1", start_key)


async def add_version(sql: Sql, path: str, owner_id: UUID, **version: Any) -> None:
    """Of the entry at this path, which is made, or brought back, if need be."""
    placeholders = ", ".join(f"${number}" for number in range(3, len(version) + 3))
    entry = await sql.fetchrow(
        """
        INSERT INTO storage_entries AS e (path, owner_id) VALUES ($1, $2)
        ON CONFLICT (path) DO UPDATE SET version = e.version + 1, deleted_at = NULL,
            expires_at = CASE WHEN e.deleted_at IS NULL THEN e.expires_at END
        RETURNING id, version
        """,
        path,
        owner_id,
    )
    assert entry
    query = f"""
        INSERT INTO storage_versions (entry_id, number, {", ".join(version)})
        VALUES ($1, $2, {placeholders})
    """
    await sql.execute(query, *entry, *version.values())


async def set_metadata(sql: Sql, blob_id: UUID, metadata: Json) -> None:
    await sql.execute("UPDATE storage_versions SET metadata = $2 WHERE id = $1", blob_id, metadata)


async def set_statistics_once(sql: Sql, blob_id: UUID, statistics: Json) -> bool:
    query = """
        UPDATE storage_versions SET statistics = $2
        WHERE id = $1 AND statistics IS NULL RETURNING 1
    """
    return bool(await sql.fetch(query, blob_id, statistics))


async def set_expiry(sql: Sql, id_: UUID, expires_at: datetime | None) -> None:
    await sql.execute("UPDATE storage_entries SET expires_at = $2 WHERE id = $1", id_, expires_at)


async def set_deleted(sql: Sql, id_: UUID, is_deleted: bool) -> bool:
    return await deleting.set_deleted(sql, "storage_entries", id_, is_deleted)


async def remove(sql: Sql, id_: UUID) -> list[UUID]:
    """For good. Returns the blobs that are no longer needed."""
    rows = await sql.fetch("DELETE FROM storage_versions WHERE entry_id = $1 RETURNING id", id_)
    await sql.execute("DELETE FROM storage_entries WHERE id = $1", id_)
    return [row["id"] for row in rows]
