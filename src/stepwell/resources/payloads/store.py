"""Inputs, outputs and results. Each is stored once, and referred to by id."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from uuid import UUID

from stepwell.adapters.keyring import Keyring
from stepwell.core.interpreter.records import Payload
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.core.view import Encoded
from stepwell.db.database import Sql


def seal(keyring: Keyring, data: bytes, secrets: list[str]) -> bytes:
    """Encrypt JSON together with the secrets that it holds."""
    return keyring.seal(encode(secrets) + b"\n" + data)


def unseal(keyring: Keyring, sealed: bytes, key_id: str, masker: Masker) -> bytes:
    """The JSON. The masker learns the secrets in it."""
    secrets, _, data = keyring.unseal(sealed, key_id).partition(b"\n")
    masker.learn(*json.loads(secrets))
    return data


def insert(first: int) -> str:
    """The statement. $1 is the execution, and its four arrays begin at this parameter."""
    return f"""
        INSERT INTO payloads (execution_id, id, shown, sealed, key_id)
        SELECT $1, * FROM unnest(
            ${first}::uuid[], ${first + 1}::bytea[], ${first + 2}::bytea[], ${first + 3}::text[]
        )
        ON CONFLICT DO NOTHING
    """


@dataclass(frozen=True)
class Vault:
    """Keeps the payloads of one execution, and the secrets in them out of sight.

    A payload that holds a secret is encrypted together with the secrets' values. Whoever loads
    it learns them, and so goes on masking them even after the secret has been changed.
    """

    execution_id: UUID
    keyring: Keyring
    masker: Masker

    async def save(self, sql: Sql, payloads: Iterable[Payload]) -> None:
        if columns := await self.unsaved(payloads):
            await sql.execute(insert(2), self.execution_id, *columns)

    async def unsaved(self, payloads: Iterable[Payload]) -> list[Sequence[object]]:
        """The four arrays that `insert` takes, or none if all are stored."""
        unsaved = {each: data for each in payloads if (data := each.unsaved) is not None}
        size = sum(map(len, unsaved.values()))
        rows = await off_the_loop(lambda: list(starmap(self._row, unsaved.items())), size)
        return list(zip(*rows, strict=True))

    def _row(self, payload: Payload, data: bytes) -> tuple[UUID, bytes, bytes | None, str | None]:
        if not (secrets := self.masker.secrets_in(data)):
            return payload.id, data, None, None
        sealed = seal(self.keyring, data, secrets)
        return payload.id, encode(self.masker.value(payload.value)), sealed, self.keyring.current_id

    async def load(self, sql: Sql, payloads: Sequence[Payload]) -> None:
        rows = await sql.fetch(
            "SELECT id, coalesce(sealed, shown) AS data, key_id FROM payloads WHERE id = ANY($1)",
            [each.id for each in payloads],
        )
        by_id = {row["id"]: row for row in rows}
        for payload in payloads:
            data, key_id = by_id[payload.id]["data"], by_id[payload.id]["key_id"]
            if key_id:
                data = unseal(self.keyring, data, key_id, self.masker)
            payload.value, payload.size = json.loads(data), len(data)

    async def value_of(self, sql: Sql, id_: UUID | None) -> Json:
        if id_ is None:
            return None
        await self.load(sql, [payload := Payload(id_)])
        return payload.value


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
        """The payloads joined into one list, as `items_of` joins their values."""
        pieces: list[bytes | memoryview] = []
        for data in map(self._data.__getitem__, ids):
            if members := memoryview(data)[1:-1] if data.startswith(b"[") else data:
                pieces += [b",", members]
        return Encoded((b"[", *pieces[1:], b"]"))
