"""Saves, loads and masks again the payloads of one execution."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, TypeVarTuple
from uuid import UUID

from stepwell.core import limits
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.core.variables.gaps import describe_gaps, restore_gaps
from stepwell.db.database import Sql
from stepwell.db.transactions import kept_alive
from stepwell.resources.backend import Backend
from stepwell.resources.payloads import filing, forms, store
from stepwell.resources.payloads.forms import Draft
from stepwell.resources.payloads.packing import SMALL_BYTES
from stepwell.resources.payloads.sealing import Contents
from stepwell.resources.payloads.store import NewPayload, PayloadRow

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_BATCH_BYTES = 4 * limits.MIB
_WORTH_A_SUBPROCESS = limits.MIB
_WORTH_LOOKING_UP = 256 * 1024
"""From this size on, asking whether a payload is stored costs less than packing it again."""


@dataclass(frozen=True)
class Vault:
    """The keeper of one execution's payloads, which holds the secrets in them out of sight.

    A payload that holds a secret is encrypted together with the secrets' values. Work of the same
    account that loads it learns them, and so goes on masking them even after the secret has been
    changed. Any other account's work gets it masked.
    """

    execution_id: UUID
    backend: Backend
    masker: Masker
    presumed_account_id: UUID | None = None
    """The account to assume for an encrypted payload that names none."""

    async def save(self, sql: Sql, payloads: Iterable[Payload]) -> None:
        """Store the unsaved payloads under the ids that they have."""
        await store.insert(sql, self.execution_id, await self.rows_of(sql, payloads))

    async def rows_of(self, sql: Sql, payloads: Iterable[Payload]) -> list[NewPayload]:
        """Return a row to insert for each unsaved payload. Large ones are put in file storage."""
        drafts = await self._drafts(sql, payloads)
        return await self._rows(sql, list(drafts.values()), self.masker)

    async def distinct_rows_of(self, sql: Sql, payloads: Iterable[Payload]) -> list[NewPayload]:
        """Do as `rows_of` does, but first give unsaved payloads with the same items the same id.

        A lone value counts as a list of that one item, so only an execution's input, which is
        stored before any other, may be something else than a list.
        """
        drafts = await self._drafts(sql, payloads)
        size = _size_of(drafts.values())
        ids = await _in_thread(sql, lambda: list(map(self._id_of, drafts.values())), size)
        distinct = {}
        for (payload, draft), id_ in zip(drafts.items(), ids, strict=True):
            payload.id, distinct[id_] = id_, replace(draft, id=id_)
        for id_ in await store.sizes(sql, distinct) if size >= _WORTH_LOOKING_UP else ():
            del distinct[id_]
        return await self._rows(sql, list(distinct.values()), self.masker)

    async def _drafts(self, sql: Sql, payloads: Iterable[Payload]) -> dict[Payload, Draft]:
        unsaved = {each: data for each in payloads if (data := each.unsaved) is not None}
        size = sum(map(len, unsaved.values()))
        gaps = await _in_thread(sql, lambda: list(map(_gaps_in, unsaved)), size)
        found = await self._secrets_in(sql, list(unsaved.values()))
        return {
            payload: Draft(payload.id, Contents(data, secrets, self.masker.account_id), its_gaps)
            for (payload, data), secrets, its_gaps in zip(unsaved.items(), found, gaps, strict=True)
        }

    async def _secrets_in(self, sql: Sql, texts: list[bytes]) -> list[list[str]]:
        size = sum(map(len, texts)) if self.masker.secrets else 0
        return await self._apart(sql, size, _secrets_in_each, self.masker, texts)

    def _id_of(self, draft: Draft) -> UUID:
        """Derive an id from all that a payload's row depends on.

        The digest is keyed, or an id would let a secret be guessed from the masked copy. It follows
        the start of the execution's id, which keeps one run's entries on one page of the index.
        """
        contents, execution = draft.contents, self.execution_id.bytes
        items = memoryview(contents.data)[1:-1] if contents.data[:1] == b"[" else contents.data
        sealing = encode([str(contents.account_id), *sorted(contents.secrets)])
        parts = execution, sealing if contents.secrets else b"", draft.gaps or b"", items
        return UUID(bytes=execution[:4] + self.backend.keyring.digest(*parts)[:12])

    async def _rows(self, sql: Sql, drafts: Sequence[Draft], masker: Masker) -> list[NewPayload]:
        """Pack the drafts, put the large ones in file storage, and return their rows."""

        async def pack(some: Sequence[Draft], blobs: bool) -> list[tuple[NewPayload, bytes]]:
            arguments = some, masker, self.backend.keyring, blobs
            return await self._apart(sql, _size_of(some), forms.stored_forms, *arguments)

        has_large = any(each.may_need_a_blob for each in drafts)
        packed = await pack(drafts, has_large and await filing.is_in_use(self.backend, sql))
        rows = []
        for draft, (row, blob) in zip(drafts, packed, strict=True):
            is_stored = not row.blob_id or await filing.put(self.backend, sql, row.blob_id, blob)
            rows.append(row if is_stored else (await pack([draft], False))[0][0])
        return rows

    async def _apart(
        self, sql: Sql, size: int, function: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        """Call a function that may parse this many bytes, in a subprocess if they are many."""
        if size <= _WORTH_A_SUBPROCESS:
            return await _in_thread(sql, lambda: function(*arguments), size)
        key = self.masker.account_id or self.execution_id
        calling = self.backend.subprocesses.call(function, *arguments, key=key, size=size)
        return await kept_alive(sql, calling)

    async def load(
        self, sql: Sql, payloads: Sequence[Payload], most: int | None = None
    ) -> dict[UUID, int]:
        """Load the payloads that have at most `most` bytes, and return the sizes of the others."""
        ids = {each.id for each in payloads}
        rows = {row.id: row for row in await store.find(sql, ids, most)}
        too_large = await store.sizes(sql, ids - rows.keys()) if len(rows) < len(ids) else {}
        for payload in (each for each in payloads if each.id not in too_large):
            data = await self.json_in(sql, row := rows[payload.id])
            payload.value, payload.size = value_in(data, row), len(data)
        return too_large

    async def json_of(self, sql: Sql, id_: UUID) -> bytes:
        """Return a payload undecoded."""
        [row] = await store.find(sql, [id_])
        return await self.json_in(sql, row)

    async def json_in(self, sql: Sql, row: PayloadRow) -> bytes:
        """Return a row's JSON as this work may have it."""
        contents = await self._contents(sql, row)
        if not row.key_id:
            return contents.data
        contents = replace(contents, account_id=contents.account_id or self.presumed_account_id)
        if contents.is_open_to(self.masker):
            return contents.given_to(self.masker)
        return await self._apart(sql, row.size, contents.given_to, self.masker)

    async def _contents(self, sql: Sql, row: PayloadRow) -> Contents:
        opening = forms.opened(self.backend, row)
        return await (kept_alive(sql, opening) if row.blob_id else opening)

    async def value_of(self, sql: Sql, id_: UUID | None) -> Json:
        if id_ is None:
            return None
        await self.load(sql, [payload := Payload(id_)])
        return payload.value

    async def remask(self, sql: Sql, ids: Sequence[UUID]) -> None:
        """Mask stored payloads again, for secrets that the masker has learnt since."""
        for batch in _batches(await store.sizes(sql, ids)):
            while batch:  # One that another worker has changed meanwhile is tried again.
                rows = await store.find(sql, batch)
                batch = [row.id for row in rows if not await self._remask(sql, row)]

    async def _remask(self, sql: Sql, row: PayloadRow) -> bool:
        old = await self._contents(sql, row)
        [found] = await self._secrets_in(sql, [old.data])
        if not (more := set(found).difference(old.secrets)):
            return True
        new = Contents(old.data, [*old.secrets, *more], old.account_id or self.masker.account_id)
        [masked] = await self._rows(sql, [Draft(row.id, new, row.gaps)], new.masker)
        return await store.replace(sql, row, masked)


def value_in(data: bytes, row: PayloadRow) -> Json:
    """Decode a row's JSON, and mark its gaps."""
    value = json.loads(data)
    return restore_gaps(value, json.loads(row.gaps)) if row.gaps else value


def _size_of(drafts: Iterable[Draft]) -> int:
    return sum(len(each.contents.data) for each in drafts)


def _gaps_in(payload: Payload) -> bytes | None:
    return encode(found) if (found := describe_gaps(payload.value)) else payload.unsaved_gaps


def _secrets_in_each(masker: Masker, texts: Sequence[bytes]) -> list[list[str]]:
    return list(map(masker.secrets_in, texts))


async def _in_thread(sql: Sql, work: Callable[[], T], size: int) -> T:
    """Do work in a thread unless its data is small, and keep the transaction alive meanwhile."""
    return work() if size <= SMALL_BYTES else await kept_alive(sql, off_the_loop(work, size))


def _batches(sizes: Mapping[UUID, int]) -> Iterator[list[UUID]]:
    """Group ids so that each group's payloads are small enough to hold in memory together."""
    batch, total = [], 0
    for id_, size in sizes.items():
        batch.append(id_)
        if (total := total + size) >= _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    yield batch
