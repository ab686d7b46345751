"""Stores storage entries and their versions. A version's content is the blob with its id."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.access import Kind, Resource
from stepwell.core.cause import Cause
from stepwell.core.jsonvalue import Json
from stepwell.db import deleting
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

_IS_LATEST = "v.number = e.version"


@dataclass(frozen=True)
class EntryRow(Row):
    """A storage entry, as it is in one of its versions."""

    QUERY = """
        SELECT e.id, e.seq, e.path, e.owner_id, owner.name AS owner, e.expires_at, e.deleted_at,
            v.id AS blob_id, v.number AS version, v.size, v.sha256, v.mime_type, v.metadata,
            v.statistics, v.cause_type, v.cause_id, v.depth, v.created_at
        FROM storage_entries e
        JOIN definitions owner ON owner.id = e.owner_id
        JOIN storage_versions v ON v.entry_id = e.id
    """

    id: UUID
    seq: int
    path: str
    owner_id: UUID
    owner: str
    expires_at: datetime | None
    deleted_at: datetime | None
    blob_id: UUID
    version: int
    size: int
    sha256: str
    mime_type: str
    metadata: Json
    statistics: Json
    cause_type: str
    cause_id: UUID | None
    depth: int
    created_at: datetime


def resource(path: str, entry: EntryRow | None) -> Resource:
    return Resource(Kind.STORAGE, path, entry.owner_id if entry else None)


async def lock(sql: Sql, path: str) -> None:
    await sql.execute("SELECT pg_advisory_xact_lock(hashtextextended('storage/' || $1, 0))", path)


async def find(sql: Sql, id_: UUID, version: int | None = None) -> EntryRow | None:
    return await EntryRow.first(
        sql,
        f"{EntryRow.QUERY} WHERE e.id = $1 AND v.number = coalesce($2::bigint, e.version)",
        id_,
        version,
    )


async def find_at(sql: Sql, path: str) -> EntryRow | None:
    return await EntryRow.first(sql, f"{EntryRow.QUERY} WHERE e.path = $1 AND {_IS_LATEST}", path)


async def find_by_blob(sql: Sql, blob_id: UUID) -> EntryRow | None:
    return await EntryRow.first(sql, f"{EntryRow.QUERY} WHERE v.id = $1", blob_id)


async def hold_version(sql: Sql, blob_id: UUID) -> bool:
    """Tell whether a version is there. If so, it stays until this transaction ends."""
    query = "SELECT 1 FROM storage_versions WHERE id = $1 FOR KEY SHARE"
    return bool(await sql.fetch(query, blob_id))


async def find_by_key(sql: Sql, start_key: bytes | None) -> EntryRow | None:
    return await EntryRow.first(sql, f"{EntryRow.QUERY} WHERE v.start_key = $1", start_key)


async def page(
    sql: Sql,
    scope: Mapping[str, object],
    window: Window,
    prefix: str | None,
    cause_id: UUID | None,
    deleted: bool,
) -> Page[EntryRow]:
    """List the latest version of each entry, or the versions that one execution wrote."""
    where = {
        **scope,
        "e.path ^@ $": prefix,
        "v.cause_id = $": cause_id,
        f"({_IS_LATEST}) = $": None if cause_id else True,
        "(e.deleted_at IS NOT NULL) = $": deleted,
    }
    return await page_of(sql, EntryRow, where, window, position="e.seq")


async def versions(sql: Sql, id_: UUID, window: Window) -> Page[EntryRow]:
    return await page_of(
        sql, EntryRow, {"e.id = $": id_}, window, position="v.number", field="version"
    )


async def add_version(
    sql: Sql,
    path: str,
    owner_id: UUID,
    *,
    blob_id: UUID,
    start_key: bytes | None,
    size: int,
    sha256: str,
    mime_type: str,
    metadata: Json,
    cause: Cause,
) -> None:
    """Add a version to the entry at this path, which is made or brought back if need be."""
    await sql.execute(
        """
        WITH entry AS (
            INSERT INTO storage_entries AS e (path, owner_id) VALUES ($1, $2)
            ON CONFLICT (path) DO UPDATE SET version = e.version + 1, deleted_at = NULL,
                expires_at = CASE WHEN e.deleted_at IS NULL THEN e.expires_at END
            RETURNING id, version
        )
        INSERT INTO storage_versions (
            entry_id, number, id, start_key, size, sha256, mime_type, metadata,
            cause_type, cause_id, depth
        )
        SELECT id, version, $3, $4, $5, $6, $7, $8, $9, $10, $11 FROM entry
        """,
        *(path, owner_id, blob_id, start_key, size, sha256, mime_type, metadata),
        *(cause.type, cause.id, cause.depth),
    )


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
    """Remove an entry for good, and return the blobs that are no longer needed."""
    rows = await sql.fetch("DELETE FROM storage_versions WHERE entry_id = $1 RETURNING id", id_)
    await sql.execute("DELETE FROM storage_entries WHERE id = $1", id_)
    return [blob_id for [blob_id] in rows]
