"""Stores the files that steps pass by reference."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from uuid import UUID

from stepwell.core.file_references import file_reference
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.errands.store import Errand

KEPT_AFTER_REPLACEMENT = timedelta(days=30)
"""How long a replaced file stays, since a run that read it may be waiting to use it."""

_IS_THERE = "(expires_at IS NULL OR expires_at > now())"


_COLUMNS = "id, home, home_id, name, mime, size, blob_id, path, only_for"


class Home(StrEnum):
    """The kind of thing that holds a file, and so decides who may use it."""

    PROJECT = "project"
    DATABASE = "database"
    EXECUTION = "execution"
    LINK = "link"


@dataclass(frozen=True)
class File(Row):
    """A name for a blob, and what holds it."""

    QUERY = f"SELECT {_COLUMNS} FROM files"

    id: UUID
    home: Home
    home_id: UUID
    name: str
    mime: str
    size: int
    blob_id: UUID
    path: str | None = None
    only_for: UUID | None = None
    """The one account that may use it, if a run made it with that account's secret in it."""

    @property
    def reference(self) -> dict[str, Json]:
        reference = file_reference(self.id, self.name, self.size, self.mime)
        return reference | {"path": self.path} if self.home is Home.PROJECT else reference


@dataclass(frozen=True)
class BlobUse(Row):
    """A blob's uses, which tell whether it is still needed."""

    QUERY = """
        SELECT count(*) > 0 OR EXISTS (SELECT FROM storage_versions WHERE id = $1)
                OR EXISTS (SELECT FROM payloads WHERE blob_id = $1) AS is_used,
            extract(epoch FROM min(expires_at) - now())::float AS ends_in
        FROM files WHERE blob_id = $1
    """

    is_used: bool
    ends_in: float | None
    """The seconds until the next of its files expires, if any does."""


async def find(
    sql: Sql, ids: Collection[UUID | None], *, to_copy: bool = False
) -> dict[UUID, File]:
    """Find files by id. With `to_copy`, their blobs stay until this transaction ends."""
    query = f"{File.QUERY} WHERE id = ANY($1) AND {_IS_THERE} {'FOR KEY SHARE' * to_copy}"
    return {file.id: file for file in await File.all(sql, query, list(ids))}


async def find_link(sql: Sql, root_id: UUID, path: str) -> File | None:
    query = f"{File.QUERY} WHERE home = 'link' AND home_id = $1 AND path = $2 AND {_IS_THERE}"
    return await File.first(sql, query, root_id, path)


async def took_over_from(sql: Sql, root_id: UUID | None, executor_id: UUID, earlier: UUID) -> bool:
    """Tell whether this account's run took items that an earlier one left in a backlog.

    An item may pass through several runs, as those of a nested for_each do.
    """
    query = """
        WITH RECURSIVE roots (id) AS (
            SELECT $1::uuid UNION
            SELECT adder.root_id FROM roots
            JOIN runs taker ON taker.root_id = roots.id AND taker.executor_id = $2
            JOIN backlog_items item ON item.taker_run_id = taker.id
            JOIN runs adder ON adder.id = item.added_by
        )
        SELECT true FROM roots WHERE id = $3 LIMIT 1
    """
    return bool(await sql.fetchval(query, root_id, executor_id, earlier))


async def add(sql: Sql, *files: File, lasting: timedelta | None = None) -> None:
    """Store these files. One that is there already only gets the new home and lifetime."""
    await sql.executemany(
        f"""
        INSERT INTO files ({_COLUMNS}, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, now() + $10)
        ON CONFLICT (id) DO UPDATE SET home_id = excluded.home_id, expires_at = excluded.expires_at
        """,
        [(*vars(file).values(), lasting) for file in files],
    )
    for file in files if lasting else ():
        await Errand.DROP_BLOB.write(sql, file.blob_id)


async def release(sql: Sql, after: timedelta, where: str, *arguments: object) -> int:
    """Let go of the files that meet a condition, whose arguments start at $2. Returns how many."""
    rows = await sql.fetch(
        f"""
        UPDATE files SET expires_at = now() + $1
        WHERE (expires_at IS NULL OR expires_at > now() + $1) AND {where} RETURNING blob_id
        """,
        after,
        *arguments,
    )
    for blob_id in sorted({row["blob_id"] for row in rows}):
        await Errand.DROP_BLOB.write(sql, blob_id)
    return len(rows)


async def remove_expired(sql: Sql, blob_id: UUID) -> None:
    await sql.execute("DELETE FROM files WHERE blob_id = $1 AND expires_at <= now()", blob_id)


async def uses_of(sql: Sql, blob_id: UUID) -> BlobUse:
    return await BlobUse.one(sql, BlobUse.QUERY, blob_id)
