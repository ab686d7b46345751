"""What a run leaves behind for each step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID, uuid4

from stepwell.core import limits
from stepwell.core.interpreter.state import StepState
from stepwell.core.jsonvalue import (
    EncodedItems,
    Json,
    RawJson,
    as_items,
    bounded,
    encode,
    output_too_large,
)
from stepwell.core.notes import Notes
from stepwell.core.planner import Outcome
from stepwell.core.status import Status

_LARGEST_KEPT_DECODED = limits.MIB


@dataclass(eq=False)
class Payload:
    """Data that is stored once and referred to by id. A recalled one is loaded when needed."""

    id: UUID
    value: Json = None
    size: int | None = None
    """The size in bytes, or None until the payload is loaded."""
    unsaved: bytes | None = None
    """The encoded value, until it is stored."""
    unsaved_gaps: bytes | None = None
    """Where an unsaved value that was never decoded has its gaps."""

    @classmethod
    def of(cls, value: Json) -> "Payload":
        if isinstance(value, RawJson):
            return cls(uuid4(), unsaved=value.data, unsaved_gaps=value.gaps)
        encoded = encode(value)
        return cls(uuid4(), value, len(encoded), encoded)

    @classmethod
    def of_items(cls, items: Iterable[Json]) -> "Payload":
        """Make a payload of items. Raises Failure if they pass the limits on a step's output."""
        if isinstance(items, EncodedItems) and len(items.data) > _LARGEST_KEPT_DECODED:
            return cls(uuid4(), unsaved=items.data)  # Whoever needs its value loads it.
        payload = cls.of(bounded(items))
        if size_of([payload]) > limits.OUTPUT_BYTES:
            raise output_too_large()
        return payload


Payloads = tuple[Payload, ...]
"""A list of items, as the payloads that make it up."""


def items_of(payloads: Sequence[Payload]) -> list[Json]:
    """Return the items of some payloads, which must be loaded."""
    if len(payloads) == 1:
        return as_items(payloads[0].value)
    return [item for payload in payloads for item in as_items(payload.value)]


def size_of(payloads: Iterable[Payload]) -> int:
    return sum(payload.size or 0 for payload in payloads)


@dataclass
class StepRecord:
    """A step's history, and its checkpoint: a step with a settled record never runs again."""

    path: str
    """The enclosing steps with their item or pass, as in `orders/2/lines/0`. Empty at the top."""
    step_id: str
    type: str
    status: Status = Status.PROCESSING
    input: Payloads = ()
    output: Payloads = ()
    branch: str | None = None
    is_live: bool = False
    skip_reason: str | None = None
    error: dict[str, str] | None = None
    notes: Notes = field(default_factory=Notes)
    started_at: datetime | None = None
    finished_at: datetime | None = None
    state: StepState = field(default_factory=StepState)
    has_acted: bool = False
    """Whether the step may have changed anything outside, or has failed for a reason of its own."""

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.status, self.branch, self.is_live)

    @property
    def try_number(self) -> int:
        return self.state.tries

    @property
    def has_output(self) -> bool:
        """Whether the step has an output, as an error that `onError` hands on does too."""
        return self.status is Status.FINISHED or self.is_live

    @property
    def address(self) -> str:
        return f"{self.path}/{self.step_id}" if self.path else self.step_id


def payloads_of(records: Iterable[StepRecord]) -> set[Payload]:
    return {each for record in records for each in (*record.input, *record.output)}
