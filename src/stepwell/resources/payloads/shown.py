"""Loads the masked copies of payloads whole."""

from collections.abc import Iterable, Mapping
from typing import Self
from uuid import UUID

from stepwell.core.view import Encoded
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.payloads import forms, store


class Shown:
    """The displayable form of some payloads."""

    def __init__(self, data: Mapping[UUID, bytes]) -> None:
        self.data = data

    @classmethod
    async def load(cls, backend: Backend, sql: Sql, ids: Iterable[UUID]) -> Self:
        rows = await store.find_shown(sql, wanted) if (wanted := set(ids)) else []
        return cls({row.id: (await forms.opened(backend, row)).data for row in rows})

    def value(self, id_: UUID) -> Encoded:
        return Encoded((self.data[id_],))

    def items(self, ids: Iterable[UUID]) -> Encoded:
        """Join the payloads into one list, as `items_of` joins their values."""
        pieces: list[bytes | memoryview] = []
        for data in map(self.data.__getitem__, ids):
            if members := memoryview(data)[1:-1] if data.startswith(b"[") else data:
                pieces += [b",", members]
        return Encoded((b"[", *pieces[1:], b"]"))
