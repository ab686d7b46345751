"""The finished parts of a turn, kept as records inside its step like a loop's passes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self, TypeVar

from stepwell.core.agents.transcript import ToolResult
from stepwell.core.interpreter.records import Payload, StepRecord
from stepwell.core.status import Status
from stepwell.core.view import View
from stepwell.effects.steps.call import StepCall
from stepwell.resources.change import Change
from stepwell.resources.runs.journal import RunJournal

V = TypeVar("V", bound=View)


@dataclass(frozen=True)
class Checkpoints:
    journal: RunJournal
    path: str
    """The records' path. All tries share it, so a try goes on from where the last one failed."""
    records: dict[str, StepRecord]

    @classmethod
    async def of(cls, call: StepCall) -> Self:
        path = f"{call.context.record.address}/turn"
        records = await call.journal.recall(path)
        await call.journal.load(each for record in records.values() for each in record.output)
        return cls(call.journal, path, records)

    def find(self, name: str, shape: type[V]) -> V | None:
        record = self.records.get(name)
        return shape.model_validate(record.output[0].value) if record else None

    async def keep(
        self, name: str, part: View, also: Callable[[Change], Awaitable[None]] | None = None
    ) -> None:
        """Store a finished part of the turn. The work in `also` commits together with it."""
        record = StepRecord(self.path, name, "turn", Status.FINISHED, finished_at=datetime.now(UTC))
        record.output = (Payload.of(part.model_dump(by_alias=True)),)
        record.has_acted = isinstance(part, ToolResult)
        if also:
            await self.journal.lease().retry_while_held(
                lambda: self.journal.write_with(record, also)
            )
        await self.journal.write(record, durably=True)
