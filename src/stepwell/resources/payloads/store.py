"""Stores inputs, outputs and results. Each is stored once, and referred to by id."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core import limits
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.core.variables.gaps import describe_gaps, restore_gaps
from stepwell.core.view import Encoded
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.payloads.sealing import Contents

_BATCH_BYTES = 4 * limits.MIB


@dataclass(frozen=True)
class PayloadRow(Row):
    """A payload's JSON, which is encrypted if it has a key id."""

    QUERY = """
        SELECT id, coalesce(sealed, shown) AS data, key_id, gaps FROM payloads WHERE id = ANY($1)
    """

    id: UUID
    data: bytes
    key_id: str | None
    gaps: bytes | None
    """The places where a value was missing when it was built, as JSON from `describe_gaps`."""


def seal(keyring: Keyring, data: bytes, secrets: list[str]) -> bytes:
    """Encrypt JSON together with the secrets that it holds, for whichever work opens it."""
    return Contents(data, secrets).sealed(keyring)


def unseal(keyring: Keyring, sealed: bytes, key_id: str, masker: Masker) -> bytes:
    """Decrypt JSON as the masker's account may have it. The masker learns the secrets in it."""
    return Contents.unsealed(keyring, sealed, key_id).given_to(masker)


def insert(first: int) -> str:
    """Return the INSERT whose $1 is the execution, and whose five arrays begin at `first`."""
    return f"""
        INSERT INTO payloads (execution_id, id, shown, sealed, key_id, gaps)
        SELECT $1, * FROM unnest(
            ${first}::uuid[], ${first + 1}::bytea[], ${first + 2}::bytea[], ${first + 3}::text[],
            ${first + 4}::bytea[]
        )
        ON CONFLICT DO NOTHING
    """


@dataclass(frozen=True)
class Vault:
    """The keeper of one execution's payloads, which holds the secrets in them out of sight.

    A payload that holds a secret is encrypted together with the secrets' values. Work of the same
    account that loads it learns them, and so goes on masking them even after the secret has been
    changed. Any other account's work gets it masked.
    """

    execution_id: UUID
    keyring: Keyring
    masker: Masker
    presumed_account_id: UUID | None = None
    """The account to assume for an encrypted payload that names none."""

    async def save(self, sql: Sql, payloads: Iterable[Payload]) -> None:
        if any(columns := await self.unsaved(payloads)):
            await sql.execute(insert(2), self.execution_id, *columns)

    async def unsaved(self, payloads: Iterable[Payload]) -> list[Sequence[object]]:
        """Return the five arrays that `insert` takes, which are empty if all are stored."""
        unsaved = {each: data for each in payloads if (data := each.unsaved) is not None}
        size = sum(map(len, unsaved.values()))
        rows = await off_the_loop(lambda: list(starmap(self._row, unsaved.items())), size)
        return list(zip(*rows, strict=True)) if rows else [()] * 5

    def _row(self, payload: Payload, data: bytes) -> tuple[object, ...]:
        gaps = encode(found) if (found := describe_gaps(payload.value)) else None
        contents = Contents.found_by(self.masker, data)
        if not contents.secrets:
            return payload.id, data, None, None, gaps
        value = json.loads(data) if payload.size is None else payload.value
        shown, sealed = encode(self.masker.value(value)), contents.sealed(self.keyring)
        return payload.id, shown, sealed, self.keyring.current_id, gaps

    async def load(self, sql: Sql, payloads: Sequence[Payload]) -> None:
        rows = await PayloadRow.all(sql, PayloadRow.QUERY, [each.id for each in payloads])
        by_id = {row.id: row for row in rows}
        for payload in payloads:
            data, key_id = by_id[payload.id].data, by_id[payload.id].key_id
            if key_id:
                contents = Contents.unsealed(self.keyring, data, key_id)
                account_id = contents.account_id or self.presumed_account_id
                data = replace(contents, account_id=account_id).given_to(self.masker)
            payload.value, payload.size = json.loads(data), len(data)
            if gaps := by_id[payload.id].gaps:
                payload.value = restore_gaps(payload.value, json.loads(gaps))

    async def value_of(self, sql: Sql, id_: UUID | None) -> Json:
        if id_ is None:
            return None
        await self.load(sql, [payload := Payload(id_)])
        return payload.value

    async def remask(self, sql: Sql, ids: Sequence[UUID]) -> None:
        """Mask stored payloads again, for secrets that the masker has learnt since."""
        sizes = await sql.fetch("SELECT id, length(shown) FROM payloads WHERE id = ANY($1)", ids)
        for batch in _batches({row["id"]: row["length"] for row in sizes}):
            while batch:
                batch = await self._remask(sql, batch)

    async def _remask(self, sql: Sql, ids: list[UUID]) -> list[UUID]:
        """Mask a batch, and return the ids that another worker changed meanwhile, to try again."""
        rows = await PayloadRow.all(sql, PayloadRow.QUERY, ids)
        size = sum(len(row.data) for row in rows)
        changes = await off_the_loop(lambda: list(filter(None, map(self._remasked, rows))), size)
        if not changes:
            return []
        changed = await sql.fetch(
            """
            UPDATE payloads p SET shown = new.shown, sealed = new.sealed, key_id = $1
            FROM unnest($2::uuid[], $3::bytea[], $4::bytea[], $5::bytea[])
                AS new (id, shown, sealed, was)
            WHERE p.id = new.id AND p.sealed IS NOT DISTINCT FROM new.was
            RETURNING p.id
            """,
            self.keyring.current_id,
            *zip(*changes, strict=True),
        )
        return list({each[0] for each in changes} - {id_ for [id_] in changed})

    def _remasked(self, row: PayloadRow) -> tuple[UUID, bytes, bytes, bytes | None] | None:
        was = row.data if row.key_id else None
        old = Contents(row.data, [])
        old = Contents.unsealed(self.keyring, was, row.key_id) if was and row.key_id else old
        if not (more := set(self.masker.secrets_in(old.data)).difference(old.secrets)):
            return None
        new = Contents(old.data, [*old.secrets, *more], old.account_id or self.masker.account_id)
        return row.id, new.masked, new.sealed(self.keyring), was


def _batches(sizes: Mapping[UUID, int]) -> Iterator[list[UUID]]:
    """Group ids so that each group's payloads are small enough to hold in memory together."""
    batch, total = [], 0
    for id_, size in sizes.items():
        batch.append(id_)
        if (total := total + size) >= _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    yield batch


class Shown:
    """The displayable form of some payloads."""

    def __init__(self, data: Mapping[UUID, bytes]) -> None:
        self._data = data

    @classmethod
    async def load(cls, sql: Sql, ids: Collection[UUID | None]) -> "Shown":
        rows = await sql.fetch("SELECT id, shown FROM payloads WHERE id = ANY($1)", list(set(ids)))
        return cls({row["id"]: row["shown"] for row in rows})

    def value(self, id_: UUID | None) -> Encoded | None:
        return Encoded((self._data[id_],)) if id_ and id_ in self._data else None

    def items(self, ids: Iterable[UUID]) -> Encoded:
        """Join the payloads into one list, as `items_of` joins their values."""
        pieces: list[bytes | memoryview] = []
        for data in map(self._data.__getitem__, ids):
            if members := memoryview(data)[1:-1] if data.startswith(b"[") else data:
                pieces += [b",", members]
        return Encoded((b"[", *pieces[1:], b"]"))
