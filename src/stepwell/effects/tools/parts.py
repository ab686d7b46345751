"""The work that a tool's call has done before a wait, kept as records inside its step."""

from dataclasses import dataclass
from datetime import UTC, datetime

from stepwell.core.interpreter.records import Payload, StepRecord, items_of
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.core.timeouts import off_the_clock
from stepwell.resources.runs.journal import RunJournal


@dataclass
class Parts:
    """The parts of one call. Only a wait makes them needed, so they cost none of its timeout."""

    journal: RunJournal
    step: StepRecord
    call_name: str = "call"
    """A name that tells this call from the others, in a step that makes several."""

    def __post_init__(self) -> None:
        self._path = f"{self.step.address}/{self.call_name}-try-{self.step.try_number}"
        self._kept: list[Payload] = []

    async def bookmark(self) -> Json:
        """Return the bookmark that was kept last, or None. Call this before the others."""
        with off_the_clock():
            records = await self.journal.recall(self._path)
            outputs = [records[str(number)].output for number in range(len(records))]
            self._kept = [items for items, _ in outputs]
            if not outputs:
                return None
            await self.journal.load([bookmark := outputs[-1][1]])
            return bookmark.value

    async def items(self) -> list[Json]:
        with off_the_clock():
            await self.journal.load(self._kept)
        return items_of(self._kept)

    async def keep(self, items: list[Json], bookmark: Json) -> None:
        """Keep items, which are read again only at the end, and a note of how to go on."""
        name, now = str(len(self._kept)), datetime.now(UTC)
        record = StepRecord(self._path, name, "part", Status.FINISHED, finished_at=now)
        with off_the_clock():
            record.output = (Payload.of(items), Payload.of(bookmark))
            await self.journal.write(record, durably=True)
        self._kept.append(record.output[0])
