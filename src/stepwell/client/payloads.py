"""The client's methods for the values that are too large to be inline in a record."""

from collections.abc import AsyncIterator
from typing import BinaryIO

from stepwell.client.records import Omitted, PayloadPage
from stepwell.client.resource import Resource, call, stream
from stepwell.client.session import W, payload_request
from stepwell.core.jsonvalue import Json

Address = Omitted | str
"""An entry of a record's `omitted`, or its `url`, to which keys and indexes may be added."""


class Payloads(Resource[W]):
    @call
    async def page(
        self, address: Address, /, *, offset: int = 0, limit: int | None = None
    ) -> PayloadPage:
        """Return some of a value's items, keys or characters."""
        request = payload_request(_url_of(address), offset=offset, limit=limit)
        return await self._one(PayloadPage, request)

    @stream
    async def items(self, address: Address, /) -> AsyncIterator[Json]:
        """Yield the items of a list, and hold only a page of them at a time."""
        offset: int | None = 0
        while offset is not None:
            request = payload_request(_url_of(address), offset=offset)
            if (page := await self._one(PayloadPage, request)).type != "list":
                raise TypeError(f"Only a list has items, and this value's type is {page.type}.")
            for index, item in enumerate(page.value, offset):
                large = page.omitted.get(str(index))
                yield await self._read(large) if large else item
            offset = page.next_offset

    @call
    async def read(self, address: Address, /) -> Json:
        """Return the whole value."""
        return await self._read(address)

    @call
    async def download(self, address: Address, file: BinaryIO, /) -> None:
        """Write the whole value into a file, as JSON."""
        request = payload_request(_url_of(address), whole=True)
        await self._session.download(request.path, file, **request.query)

    async def _read(self, address: Address) -> Json:
        return await self._session.ask(payload_request(_url_of(address), whole=True))


def _url_of(address: Address) -> str:
    return address if isinstance(address, str) else address.url
