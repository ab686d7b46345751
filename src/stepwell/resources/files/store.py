"""The files that steps pass by reference."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from enum import StrEnum
from uuid import UUID

import asyncpg

from stepwell.core.file_references import file_reference
from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql
from stepwell.resources.errands.store import Errand

KEPT_AFTER_REPLACEMENT = timedelta(days=30)
"""A run that read a file before it was replaced may be waiting to use it."""

_IS_THERE = "(expires_at IS NULL OR expires_at > now())"


class Home(StrEnum):
    """What holds a file, and so decides who may use it."""

    PROJECT = "project"
    DATABASE = "database"
    EXECUTION = "execution"
    LINK = "link"


@dataclass(frozen=True)
class File:
    id: UUID
    home: Home
    home_id: UUID
    name: str
    mime: str
    size: int
    blob_id: UUID
    path: str | None = None

    @classmethod
    def of(cls, row: asyncpg.Record) -> "File":
        return replace(cls(*(row[each] for each in _COLUMNS)), home=Home(row["home"]))

    @property
    def reference(self) -> dict[str, Json]:
        reference = file_reference(self.id, self.name, self.size, self.mime)
        return reference | {"path": self.path} if self.home is Home.PROJECT else reference


_COLUMNS = [each.name for each in fields(File)]


async def find(
    sql: Sql, ids: Collection[UUID | None], *, to_copy: bool = False
) -> dict[UUID, File]:
    """With `to_copy`, their blobs are not dropped before this transaction ends."""
    query = f"SELECT * FROM files WHERE id = ANY($1) AND {_IS_THERE} {'FOR KEY SHARE' * to_copy}"
    return {row["id"]: File.of(row) for row in await sql.fetch(query, list(ids))}


async def find_link(sql: Sql, root_id: UUID, path: str) -> File | None:
    query = (
        f"SELECT * FROM files WHERE home = 'link' AND home_id = $1 AND path = $2 AND {_IS_THERE}"
    )
    row = await sql.fetchrow(query, root_id, path)
    return File.of(row) if row else None


async def took_over_from(sql: Sql, root_id: UUID | None, executor_id: UUID, earlier: UUID) -> bool:
    """Whether this account's run took items that an earlier one left in a backlog.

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
    """One that is there already only gets the new lifetime."""
    await sql.executemany(
        f"""
        INSERT INTO files ({", ".join(_COLUMNS)}, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, now() + $9)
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


async def uses_of(sql: Sql, blob_id: UUID) -> asyncpg.Record:
    """`is_used`, and `ends_in`: the seconds until the next of its files expires, if any does."""
    row = await sql.fetchrow(
        """
        SELECT count(*) > 0 OR EXISTS (SELECT FROM storage_versions WHERE id = $1) AS is_used,
            extract(epoch FROM min(expires_at) - now())::float AS ends_in
        FROM files WHERE blob_id = $1
        """,
        blob_id,
    )
    assert row
    return row
