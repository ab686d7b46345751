"""Calling a function in a subprocess of its own."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import TypeVar, TypeVarTuple

from stepwell.adapters.subprocesses.messages import Channel, SubprocessLost, is_subprocess
from stepwell.adapters.subprocesses.zygote import Zygote
from stepwell.core.fairness import FairPool, Share

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

INLINE_BYTES = 128 * 1024
"""Up to this size, one pass over JSON costs less than a subprocess does."""
_IDLE_SECONDS = 600
"""A zygote that is not needed for this long ends, which gives its memory back."""


class Subprocesses:
    """A bounded number of subprocesses, each of which makes one call and ends."""

    def __init__(self) -> None:
        self._zygote = Zygote()
        self._running = 0
        self._idle: asyncio.TimerHandle | None = None
        number = max(4, os.cpu_count() or 1)
        self._slots = FairPool(number, number // 2)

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
        if size is not None and is_subprocess():  # This process can be stopped as a whole.
            return await asyncio.to_thread(function, *arguments)
        async with self._slots.slot(Share(str(key))), self.started(function.__module__) as channel:
            await channel.send(partial(function, *arguments))
            outcome = await channel.receive()
        result: T = outcome.result()
        return result

    @asynccontextmanager
    async def started(self, module: str) -> AsyncIterator[Channel]:
        """Start a subprocess that waits for its call, and kill it and its own at the end."""
        with self._zygote_in_use(), self._zygote.fork(module) as connected:
            channel, pid = Channel(connected), None
            try:
                pid = await channel.receive()
                yield channel
            except SubprocessLost:
                pid = None
                raise
            finally:
                if pid:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(pid, signal.SIGKILL)

    @contextmanager
    def _zygote_in_use(self) -> Iterator[None]:
        if self._idle:
            self._idle.cancel()
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1
            if not self._running:
                self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.close)

    def close(self) -> None:
        self._zygote.close()
