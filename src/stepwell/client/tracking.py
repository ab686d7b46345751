"""Reading, awaiting and watching what has been started."""

import math
import time
from collections.abc import AsyncIterator
from typing import Generic, TypeVar

from stepwell.client.base_records import Tracked
from stepwell.client.resource import Id, Resource, call, id_of, stream
from stepwell.client.session import Request, W, path_of
from stepwell.core.jsonvalue import Json

T = TypeVar("T", bound=Tracked)

POLL_SECONDS = 0.5
_LONG_POLL_SECONDS = 25
"""Proxies often give up on a request after 30 seconds."""


class Tracking(Resource[W], Generic[W, T]):
    _record: type[T]
    _collection: str

    @call
    async def get(self, which: Id, /) -> T:
        return await self._read(which, 0)

    @call
    async def wait(self, which: Id, /, *, timeout: float | None = None) -> T:
        """Return the record once it has ended in any way, or raise TimeoutError after `timeout`."""
        return await self._ended(which, self._deadline(timeout))

    @stream
    async def watch(self, which: Id, /) -> AsyncIterator[T]:
        """Yield the present state, and then each new one. Quick changes may come as one."""
        yield (last := await self._read(which, 0))
        while not last.status.is_terminal:
            if (state := await self._read(which, POLL_SECONDS)) != last:
                yield (last := state)

    def _path(self, which: Id, *parts: str) -> str:
        return path_of(self._collection, id_of(which), *parts)

    async def _read(self, which: Id, wait: float) -> T:
        return await self._one(
            self._record, Request("GET", self._path(which), query={"wait": wait})
        )

    async def _act(
        self, which: Id, action: str, body: Json = None, *, is_repeatable: bool = False
    ) -> T:
        request = Request("POST", self._path(which, action), body, is_repeatable=is_repeatable)
        return await self._one(self._record, request)

    async def _delete(self, which: Id) -> T:
        return await self._one(self._record, Request("DELETE", self._path(which)))

    @staticmethod
    def _deadline(timeout: float | None) -> float:
        return math.inf if timeout is None else time.monotonic() + timeout

    async def _ended(self, which: Id, deadline: float) -> T:
        while True:
            seconds = max(0, min(_LONG_POLL_SECONDS, deadline - time.monotonic()))
            if (record := await self._read(which, seconds)).status.is_terminal:
                return record
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{self._record.__name__} {record.id} is still {record.status}.")
