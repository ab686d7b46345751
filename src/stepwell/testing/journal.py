"""A journal that keeps a run's step records in memory."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

from stepwell.core.interpreter.records import Payload, StepRecord
from stepwell.core.jsonvalue import Json

T = TypeVar("T")


class MemoryJournal:
    def __init__(self) -> None:
        self._by_path: defaultdict[str, dict[str, StepRecord]] = defaultdict(dict)

    @property
    def records(self) -> list[StepRecord]:
        return [record for some in self._by_path.values() for record in some.values()]

    async def recall(self, path: str) -> dict[str, StepRecord]:
        await asyncio.sleep(0)  # Pure steps never wait, and a timeout around them needs a turn.
        return dict(self._by_path[path])

    async def load(self, payloads: Iterable[Payload]) -> None:
        """Do nothing, since payloads in memory never lose their values."""

    async def detail_of(self, record: StepRecord) -> dict[str, Json]:
        return record.notes.detail

    async def run_claimed(
        self, record: StepRecord, work: Callable[[], Coroutine[Any, Any, T]], *, late: bool = False
    ) -> T:
        return await work()

    async def write(self, record: StepRecord, *, durably: bool) -> None:
        self._by_path[record.path][record.step_id] = record
