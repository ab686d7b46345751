"""Imports and exports a database's rows as CSV.

Both pass through a temporary file, so that a slow client never holds a transaction open.
"""

import asyncio
from collections.abc import AsyncIterable, Sequence
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.databases.batches import BATCH
from stepwell.core.databases.csv_reader import CsvOptions, CsvReader
from stepwell.core.databases.csv_writer import header_of, lines_of
from stepwell.core.databases.definition import Key
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.view import View
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.databases import store
from stepwell.resources.databases.seats import seat_at
from stepwell.resources.databases.service import shown, table_for
from stepwell.resources.databases.writing import Writer
from stepwell.resources.definitions import rights
from stepwell.resources.files.service import FileUser


class Imported(View):
    count: int


async def import_csv(
    backend: Backend,
    caller: Principal,
    name: str,
    content: AsyncIterable[bytes],
    options: CsvOptions,
    upsert_on: Sequence[str] | None,
) -> Imported:
    """Import all of a CSV file's rows, or none of them.

    An empty `upsert_on` stands for the first unique key whose columns the file holds.
    """
    async with backend.db.connection() as sql:
        await rights.authorized(sql, caller, Action.WRITE, Kind.DATABASE, name)
    with TemporaryFile() as file:
        async for chunk in content:
            await asyncio.to_thread(file.write, chunk)
        file.seek(0)
        async with seat_at(backend, name), changing(backend) as change:
            writer = await Writer.to(change, name, FileUser(caller), Notes(), Masker())
            count = await _import(writer, file, options, upsert_on)
            await audit.record(
                change.sql, caller.name, "rows.import", f"database/{name}", count=count
            )
    return Imported(count=count)


async def _import(
    writer: Writer, file: IO[bytes], options: CsvOptions, upsert_on: Sequence[str] | None
) -> int:
    definition, count, key = writer.table.definition, 0, Key()
    reader = await asyncio.to_thread(CsvReader, definition, file, options)
    if upsert_on is not None:
        key = definition.key_named(upsert_on) if upsert_on else definition.key_among(reader.columns)
    await store.lock_for_bulk_write(writer.change.sql, writer.table)
    rows = iter(reader)
    while batch := await asyncio.to_thread(lambda: list(islice(rows, BATCH))):
        count += len(await writer.put(batch, key))
    await writer.release_files()
    return count


async def export_csv(backend: Backend, caller: Principal, name: str, file: IO[bytes]) -> None:
    """Write the rows as they were at one moment."""
    async with seat_at(backend, name), backend.db.transaction() as sql:
        table = await table_for(sql, caller, Action.READ, name)
        file.write(header_of(table.definition))
        async for records in store.every_row(sql, table):
            lines = await asyncio.to_thread(
                lines_of, table.definition, await shown(sql, table, records)
            )
            await asyncio.to_thread(file.write, lines)
