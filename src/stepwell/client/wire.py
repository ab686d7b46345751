"""All that differs between the blocking client and the asynchronous one.

Everything above this is written once, as coroutines. On the blocking wire they never suspend, so
`complete` runs them with no event loop.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from functools import partial
from typing import Any, BinaryIO, TypeVar

import httpx

T = TypeVar("T")

_CHUNK_BYTES = 1024 * 1024


class Blocking:
    def __init__(self, **options: Any) -> None:
        self.http = httpx.Client(**options)

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self.http.send(request, stream=True)

    async def receive(self, response: httpx.Response, file: BinaryIO) -> None:
        try:
            file.writelines(response.iter_bytes())
        finally:
            response.close()

    def chunks_of(self, file: BinaryIO) -> Iterator[bytes]:
        return iter(partial(file.read, _CHUNK_BYTES), b"")

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251


class Awaiting:
    def __init__(self, **options: Any) -> None:
        self.http = httpx.AsyncClient(**options)

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self.http.send(request, stream=True)

    async def receive(self, response: httpx.Response, file: BinaryIO) -> None:
        try:
            async for chunk in response.aiter_bytes():
                file.write(chunk)
        finally:
            await response.aclose()

    async def chunks_of(self, file: BinaryIO) -> AsyncIterator[bytes]:
        while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
            yield chunk

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def complete(work: Awaitable[T]) -> T:
    """Run work on the blocking wire to its end, and return its result."""
    try:
        next(work.__await__())
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("The blocking client awaited something other than its wire.")


def drain(items: AsyncIterator[T]) -> Iterator[T]:
    """Yield the items of an asynchronous iterator that runs on the blocking wire."""
    while True:
        try:
            yield complete(anext(items))
        except StopAsyncIteration:
            return
