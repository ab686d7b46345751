"""Changes the rows of users' databases, within the caller's transaction."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self
from uuid import uuid4

from stepwell.core.access import Action, Principal
from stepwell.core.databases.batches import BATCH, batches_in
from stepwell.core.databases.cells import is_blank
from stepwell.core.databases.definition import Key
from stepwell.core.databases.matching import comparisons_for
from stepwell.core.databases.ordering import ROWS
from stepwell.core.databases.requests import Delete, Extent, Insert, Update, Upsert, Write
from stepwell.core.errors import Conflict, Invalid, Refusal
from stepwell.core.jsonvalue import EncodedItems, Json, RawJson, as_items, encode
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.view import View
from stepwell.db.transactions import kept_alive
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.databases import store
from stepwell.resources.databases.seats import seat_at
from stepwell.resources.databases.service import Row, encoded, shown, table_for
from stepwell.resources.databases.store import Cells, DuplicateKey, Found, KeyRefused
from stepwell.resources.databases.table_store import Table
from stepwell.resources.errands.store import Errand
from stepwell.resources.files import store as files
from stepwell.resources.files.secrets import holds_a_secret
from stepwell.resources.files.service import FileUser, note_use
from stepwell.resources.files.store import Home


class Written(View):
    count: int
    items: list[Json]
    """The first page of the rows, as they are now, or were when they were deleted."""
    warnings: list[str]


@dataclass(frozen=True)
class Writer:
    """A writer of one table's rows, which acts for one account within one change."""

    change: Change
    table: Table
    user: FileUser
    notes: Notes
    masker: Masker

    @classmethod
    async def to(
        cls, change: Change, name: str, user: FileUser, notes: Notes, masker: Masker
    ) -> Self:
        table = await table_for(change.sql, user.account, Action.WRITE, name)
        return cls(change, table, user, notes, masker)

    async def write(self, request: Write, extent: Extent) -> Written:
        """Carry out a write, and return a page of the affected rows or only their count."""
        found = await self._write(request, extent)
        items = await shown(self.change.sql, self.table, found.records)
        return Written(count=found.count, items=items, warnings=self.notes.warnings)

    async def write_whole(self, request: Write) -> EncodedItems:
        """Carry out a write, and return every affected row.

        Raises Failure if they do not fit in a step's output.
        """
        return await encoded(self.change.sql, self.table, await self._write(request, Extent.WHOLE))

    async def _write(self, request: Write, extent: Extent) -> Found:
        if isinstance(request, Insert):
            found = await self._add(request, extent)
        else:
            found = await self._change(request, extent)
        if isinstance(request, Upsert | Update | Delete):
            await self.release_files()
        return found

    async def release_files(self) -> None:
        """Have unused files released. Call it after a write that may replace or delete cells."""
        if self.table.definition.file_columns:
            await Errand.RELEASE_CELL_FILES.send(self.change, self.table.id)

    async def _add(self, request: Insert, extent: Extent) -> Found:
        definition, key, numbers, count = self.table.definition, Key(), list[int](), 0
        if isinstance(request, Upsert) and request.key:
            key = definition.key_named(as_items(request.key))
        is_bulk = isinstance(request.rows, RawJson) or len(request.rows) > 1
        batches = await self._batches_of(request.rows)
        if is_bulk:
            await store.lock_for_bulk_write(self.change.sql, self.table)
        for rows in batches:
            if isinstance(request, Upsert) and not key:
                key = definition.key_among(rows[0])
            is_one_of_several = count + len(rows) > 1
            numbered = enumerate(rows, count + 1)
            batch = [(f"Row {number}: " * is_one_of_several, row) for number, row in numbered]
            numbers += await self.put(batch, key)
            count += len(rows)
        if extent is Extent.NONE:
            return Found(count)
        wanted = numbers[:ROWS] if extent is Extent.PAGE else numbers
        found = await store.numbered(self.change.sql, self.table, wanted, extent)
        return replace(found, count=count)

    async def _batches_of(self, rows: list[Row] | RawJson) -> Iterable[list[Row]]:
        if not isinstance(rows, RawJson):
            return (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))
        subprocesses, account = self.change.backend.subprocesses, self.user.account
        splitting = subprocesses.call(batches_in, rows.data, key=account.id)
        return map(json.loads, await kept_alive(self.change.sql, splitting))

    async def put(self, batch: Sequence[tuple[str, Row]], key: Key) -> list[int]:
        """Insert or upsert a batch of rows, and return their numbers.

        Each row is paired with the words that begin an error message about it.
        """
        sql, rows = self.change.sql, [self._cells(row, key, where) for where, row in batch]
        await self._copy_files(rows)
        if len(rows) > 1:
            try:
                async with sql.transaction():
                    return await store.put(sql, self.table, rows, key)
            except KeyRefused:
                pass  # Going one by one finds the row to blame.
        written = []
        for (where, _), cells in zip(batch, rows, strict=True):
            try:
                written += await store.put(sql, self.table, [cells], key)
            except KeyRefused as error:
                raise self._refusal_for(error, where) from None
        return written

    async def _change(self, request: Delete, extent: Extent) -> Found:
        sql, table = self.change.sql, self.table
        cells = self._cells(request.values, (), "") if isinstance(request, Update) else None
        comparisons = comparisons_for(table.definition, request.match, self.notes)
        if not comparisons:
            return Found(0)
        if cells is None:
            return await store.delete(sql, table, comparisons, extent)
        await self._copy_files([cells])
        try:
            return await store.update(sql, table, comparisons, cells, extent)
        except KeyRefused as error:
            raise self._refusal_for(error, "") from None

    def _cells(self, row: Row, key: Key, where: str) -> Cells:
        try:
            cells = {name: self.table.definition.cell(name, row[name]) for name in sorted(row)}
        except Invalid as refusal:
            raise Invalid(f"{where}{refusal}") from None
        if not cells:
            raise Invalid(f"{where}A row needs at least one value.")
        for name in key:
            if is_blank(cells.get(name)):
                raise Invalid(f'{where}The key "{name}" has no value to match on.')
        # Masking a secret would store wrong data, and keeping it would show it to every reader.
        if self.masker.secrets_in(encode(list(row.values()))):
            name = next((name for name in row if self.masker.secrets_in(encode(row[name]))), "")
            raise Invalid(f'{where}The value for "{name}" holds a secret, which no row may keep.')
        return cells

    async def _copy_files(self, rows: Sequence[Cells]) -> None:
        """Copy the files that the cells claim, and put the id of each copy in its cell."""
        columns, sql = self.table.definition.file_columns, self.change.sql
        if not (cells := [(row, name) for row in rows for name in columns if row.get(name)]):
            return
        sources = await self.user.files(sql, [row[name] for row, name in cells], to_copy=True)
        for (_, name), file in zip(cells, sources, strict=True):
            if await holds_a_secret(self.change.backend, self.masker, file):
                raise Invalid(f'The file for "{name}" holds a secret, which no row may keep.')
        copies = [
            replace(file, id=uuid4(), home=Home.DATABASE, home_id=self.table.id, path=None)
            for file in sources
        ]
        await files.add(sql, *copies)
        for (row, name), copy in zip(cells, copies, strict=True):
            row[name] = copy.id
            note_use(self.notes, copy, f'copy in column "{name}"')

    def _refusal_for(self, error: KeyRefused, where: str) -> Refusal:
        for key in self.table.definition.keys:
            if isinstance(error, DuplicateKey) and error.index == self.table.index_of(key):
                return Conflict(f"{where}Another row has the same unique ({', '.join(key)}).")
        return Invalid(f"{where}The values of a unique key may come to about 2,700 bytes at most.")


async def write(backend: Backend, caller: Principal, name: str, request: Write) -> Written:
    """Carry out a write for a caller of the API, and record it in the audit log."""
    async with seat_at(backend, name), changing(backend) as change:
        writer = await Writer.to(change, name, FileUser(caller), Notes(), Masker())
        written = await writer.write(request, Extent.PAGE)
        action = f"rows.{type(request).__name__.lower()}"
        await audit.record(change.sql, caller.name, action, f"database/{name}", count=written.count)
    return written
