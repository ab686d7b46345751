"""Calling a function in a subprocess of its own."""

import asyncio
import os
import signal
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar, TypeVarTuple

from stepwell.adapters.subprocesses.messages import Channel, SubprocessLost
from stepwell.adapters.subprocesses.zygote import Zygote

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

INLINE_BYTES = 128 * 1024
"""Up to this size, one pass over JSON costs less than a subprocess does."""


class Subprocesses:
    """A bounded number of subprocesses, each of which makes one call and ends."""

    def __init__(self) -> None:
        self._zygote = Zygote()
        self._slots = Slots(max(4, os.cpu_count() or 1))

    async def call(
        self,
        function: Callable[[*Arguments], T],
        *arguments: *Arguments,
        key: Hashable,
        size: int | None = None,
    ) -> T:
        """Call a module-level function in a subprocess, or here if `size` says that it is small.

        The calls of one `key`, such as an account, never take all the subprocesses. Cancelling
        kills the subprocess. Arguments and results are pickled on the event loop, so pass large
        data as bytes. Raises what the function raises, or SubprocessLost.
        """
        if size is not None and size <= INLINE_BYTES:
            return function(*arguments)
        async with self._slots.held(key), self.started(function.__module__) as channel:
            await channel.send(partial(function, *arguments))
            outcome = await channel.receive()
        result: T = outcome.result()
        return result

    @asynccontextmanager
    async def started(self, module: str) -> AsyncIterator[Channel]:
        """Start a subprocess that waits for its call, and kill it at the end of the block."""
        with self._zygote.fork(module) as connected:
            channel, pid = Channel(connected), None
            try:
                pid = await channel.receive()
                yield channel
            except SubprocessLost:
                pid = None
                raise
            finally:
                if pid:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)

    def close(self) -> None:
        self._zygote.close()


class Slots:
    """Places of which one key gets at most half. A free one goes to the key that has the fewest."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._held: Counter[Hashable] = Counter()
        self._waiting: dict[asyncio.Event, Hashable] = {}

    @asynccontextmanager
    async def held(self, key: Hashable) -> AsyncIterator[None]:
        granted = asyncio.Event()
        self._waiting[granted] = key
        try:
            self._grant()
            await granted.wait()
            yield
        finally:
            self._waiting.pop(granted, None)
            self._held -= Counter({key: int(granted.is_set())})
            self._grant()

    def _grant(self) -> None:
        while self._waiting and self._held.total() < self._number:
            granted, key = min(self._waiting.items(), key=lambda each: self._held[each[1]])
            if self._held[key] >= max(1, self._number // 2):
                return
            del self._waiting[granted]
            self._held[key] += 1
            granted.set()
