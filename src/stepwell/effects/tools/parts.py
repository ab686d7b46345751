"""The work that a tool's call has done before a wait, kept as records inside its step."""

from dataclasses import dataclass
from datetime import UTC, datetime

from stepwell.core.interpreter.records import Payload, StepRecord
from stepwell.core.jsonvalue import Json
from stepwell.core.status import Status
from stepwell.resources.runs.journal import RunJournal


@dataclass
class Parts:
    journal: RunJournal
    step: StepRecord
    call_name: str = "call"
    """A name that tells this call from the others, in a step that makes several."""

    def __post_init__(self) -> None:
        self._path = f"{self.step.address}/{self.call_name}-try-{self.step.try_number}"
        self._kept: list[Payload] = []

    async def last(self) -> Json:
        """Return the part that was kept last, or None. Call this before the others."""
        records = await self.journal.recall(self._path)
        self._kept = [records[str(number)].output[0] for number in range(len(records))]
        await self.journal.load(self._kept[-1:])
        return self._kept[-1].value if self._kept else None

    async def all(self) -> list[Json]:
        await self.journal.load(self._kept)
        return [each.value for each in self._kept]

    async def keep(self, part: Json) -> None:
        name, now = str(len(self._kept)), datetime.now(UTC)
        record = StepRecord(self._path, name, "part", Status.FINISHED, finished_at=now)
        record.output = (Payload.of(part),)
        await self.journal.write(record, durably=True)
        self._kept += record.output
