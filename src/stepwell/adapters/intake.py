"""Taking in large requests a few at a time, so that together they cannot exhaust memory.

A large body goes to a temporary file first, and asks for room only once all of it is there. So a
slow sender holds no room. A small body passes all of this by.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack
from tempfile import TemporaryFile

from stepwell.core import limits
from stepwell.core.fairness import FairPool, Share
from stepwell.core.jsonvalue import Json, RawJson

_ARRIVING = 64
_MEDIUM_BYTES = 2 * limits.MIB
_MEDIUM_IN_MEMORY = 16
_LARGE_IN_MEMORY = 4


class Intake:
    """The places that one process has for large requests. No account or hook gets all of a kind."""

    def __init__(self) -> None:
        self.arriving = FairPool(_ARRIVING)
        self._medium = FairPool(_MEDIUM_IN_MEMORY)
        self._large = FairPool(_LARGE_IN_MEMORY, _LARGE_IN_MEMORY // 2)

    def room_for(self, size: int) -> FairPool:
        return self._medium if size <= _MEDIUM_BYTES else self._large


class Admission(AsyncExitStack):
    """The room that one request holds, until this is left or closed.

    A request closes it before it waits for its execution, which may take an hour.
    """

    def __init__(self, intake: Intake, sender: str) -> None:
        super().__init__()
        self._intake = intake
        self._share = Share(sender)
        self.sender = sender
        """The account or hook whose turn the request takes."""

    async def read(self, chunks: AsyncIterator[bytes]) -> bytes:
        """Return a whole body, once there is room for it."""
        start = bytearray()
        async for chunk in chunks:
            start += chunk
            if len(start) > RawJson.FROM_BYTES:
                return await self._read_large(start, chunks)
        return bytes(start)

    async def _read_large(self, start: bytearray, rest: AsyncIterator[bytes]) -> bytes:
        async with self._intake.arriving.slot(self._share):
            with TemporaryFile() as file:
                file.write(start)
                async for chunk in rest:
                    await asyncio.to_thread(file.write, chunk)
                await self._make_room(file.tell())
                file.seek(0)
                return await asyncio.to_thread(file.read)

    async def receive(self, message: Awaitable[bytes | None]) -> bytes | None:
        """Return a message that can only come whole, as gRPC's do, once there is room for it."""
        async with self._intake.arriving.slot(self._share):
            data = await message
            await self._make_room(len(data or b""))
            return data

    async def _make_room(self, size: int) -> None:
        if size > RawJson.FROM_BYTES:
            await self.enter_async_context(self._intake.room_for(size).slot(self._share))

    def frees(self, *values: Json) -> None:
        """Have what is large among the values freed with the room, whoever still refers to it."""
        for value in values:
            if isinstance(value, RawJson):
                self.callback(value.free)
