"""Finds the value that an address names in a record, with the same rights as the record's."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote
from uuid import UUID

from stepwell.core.access import Principal
from stepwell.core.errors import Invalid, NotFound
from stepwell.core.phrases import suggest
from stepwell.core.view import Encoded, View, pieces_of
from stepwell.resources.backend import Backend
from stepwell.resources.deliveries import service as deliveries
from stepwell.resources.jobs import service as jobs
from stepwell.resources.payloads import paging
from stepwell.resources.payloads.bounding import Source, address_of
from stepwell.resources.payloads.documents import Document, open_field, open_source
from stepwell.resources.payloads.paging import PayloadPage
from stepwell.resources.runs import service as runs
from stepwell.resources.runs.views import PAYLOADS_OF_A_STEP
from stepwell.resources.subscriptions import history as events

_Reader = Callable[[Backend, Principal, UUID], Awaitable[View]]
_RECORDS: dict[str, tuple[_Reader, tuple[str, ...]]] = {
    "runs": (runs.get, ("input",)),
    "jobs": (jobs.get, ("input", "result")),
    "event-history": (events.get, ("message",)),
    "webhooks": (deliveries.get, ("request",)),
}
"""How each kind of record is read, and which of its fields hold payloads."""
_IN_A_STEP = re.compile(
    r"steps/(?P<path>(?:[\w-]+/[0-9]+/)*)(?P<step>[\w-]+)(?:/(?P<rest>.*))?", re.S
)
_URL = re.compile(
    rf"/v1/({'|'.join(_RECORDS)})/([0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})"
    r"/payload\?select=([^&]*)"
)


@dataclass(frozen=True)
class PayloadAddress:
    collection: str
    id: UUID
    select: str

    @classmethod
    def parse(cls, url: str) -> Self:
        if not (parts := _URL.fullmatch(url)):
            raise Invalid(
                '"url" must be that of an entry in `omitted`: /v1/runs/ID/payload?select=…'
            )
        return cls(parts[1], UUID(parts[2]), unquote(parts[3]))

    async def page(
        self, backend: Backend, caller: Principal, offset: int, limit: int | None
    ) -> PayloadPage:
        url = address_of(self.collection, self.id, self.select)
        return await paging.page_of(await self.open(backend, caller), url, offset, limit)

    async def open(self, backend: Backend, caller: Principal) -> Document:
        """Open the value through the record that shows it, which checks the caller's rights."""
        read, names = _RECORDS[self.collection]
        holder: View
        if self.collection == "runs" and (place := _IN_A_STEP.fullmatch(self.select)):
            page = await runs.list_steps(backend, caller, self.id, place["path"].rstrip("/"))
            steps = {step.id: step for step in page.items}
            if (step := place["step"]) not in steps:
                raise NotFound(f'"select" finds no step "{step[:100]}".{suggest(step, steps)}')
            holder, names, select = steps[step], PAYLOADS_OF_A_STEP, place["rest"] or ""
        else:
            holder, select = await read(backend, caller, self.id), self.select
        name, *keys = paging.keys_in(select) or [""]
        if name not in names:
            steps_too = ", or steps/ID/output" if names == ("input",) else ""
            raise NotFound(f'"select" must name {" or ".join(names)} here{steps_too}.')
        return await paging.selected(await open_field(backend, holder, name), keys)


class _Placeholder(bytes):
    """The place of an omitted value among the pieces of its record."""

    source: Source


async def whole_record(backend: Backend, record: View) -> AsyncIterator[bytes]:
    """Yield a record's JSON with every omitted value in its place, a chunk at a time."""
    for holder in (record, *vars(record).get("steps", ())):
        omitted = vars(holder)["omitted"]
        for name in list(omitted):
            place = _Placeholder()
            place.source = omitted.pop(name).source
            setattr(holder, name, Encoded((place,)))
    inline = bytearray()
    for piece in pieces_of(record):
        inline += piece
        if isinstance(piece, _Placeholder):
            yield bytes(inline)
            inline.clear()
            async for chunk in (await open_source(backend, piece.source)).chunks():
                yield chunk
    yield bytes(inline)
