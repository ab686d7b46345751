"""Doing for many callers at once what each would otherwise wait its turn to do."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

_Queue = deque[tuple[Any, "asyncio.Future[None]"]]


class Gatherings:
    """Runs one write at a time for each key, with all the items that came during the last.

    An item that comes alone is written at once, so nobody waits for company.
    """

    def __init__(self) -> None:
        self._queues: dict[Hashable, _Queue] = {}
        self._writing: set[asyncio.Task[None]] = set()

    async def join(
        self, key: Hashable, item: T, write: Callable[[list[T]], Awaitable[None]], most: int
    ) -> None:
        """Return once the item is written, or raise what its write raised.

        All callers with one key must give a `write` that does the same.
        """
        if key not in self._queues:
            self._queues[key] = deque()
            self._writing.add(task := asyncio.create_task(self._write_all(key, write, most)))
            task.add_done_callback(self._writing.discard)
        written: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queues[key].append((item, written))
        await written

    async def _write_all(
        self, key: Hashable, write: Callable[[list[T]], Awaitable[None]], most: int
    ) -> None:
        queue = self._queues[key]
        try:
            while queue:
                taken = [queue.popleft() for _ in range(min(most, len(queue)))]
                try:
                    await write([item for item, _ in taken])
                except Exception as error:
                    for _, written in taken:
                        if not written.done():
                            written.set_exception(error)
                else:
                    for _, written in taken:
                        if not written.done():
                            written.set_result(None)
        finally:
            del self._queues[key]
