"""What the interpreter needs from its surroundings."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from stepwell.core.interpreter.marking import EffectMark
from stepwell.core.interpreter.records import Payload, StepRecord
from stepwell.core.interpreter.waiting import Clock
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import EffectStep, Result
from stepwell.core.variables.resolver import Variables

T = TypeVar("T")


class Journal(Protocol):
    """A run's records. Any method may raise ClaimLost, which must stop the interpreter."""

    async def recall(self, path: str) -> dict[str, StepRecord]:
        """Return the records of one list of steps, settled or not, by step id."""

    async def load(self, payloads: Iterable[Payload]) -> None:
        """Give recalled payloads their values."""

    async def detail_of(self, record: StepRecord) -> dict[str, Json]:
        """Fetch a record's detail. It may be large, so a recalled record comes without it."""

    async def run_claimed(
        self, record: StepRecord, work: Callable[[], Coroutine[Any, Any, T]], *, late: bool = False
    ) -> T:
        """Do a step's work while no other worker may.

        With `late`, the claim may be put off until the work reaches outside or takes long.
        """

    async def write(self, record: StepRecord, *, durably: bool) -> None:
        """Store a record. Unless `durably`, it may be held back and committed with later ones."""


@dataclass(frozen=True)
class StepContext:
    """One step's turn to act."""

    record: StepRecord
    items: list[Json]
    variables: Variables
    finish: Callable[[Result], Awaitable[None]]
    """Settles the record early, for an effect that stores it together with its own work."""
    mark: EffectMark


class TakenItem(NamedTuple):
    """An item that one run of a for_each has taken to work on."""

    item: Json
    names: Mapping[str, Json]
    """The items of the steps around it, as they were when it was put in the backlog."""


class World(Clock, Protocol):
    """Everything outside the run, with the rights of the run's owner."""

    async def secret(self, name: str) -> str:
        """Return the value of a secret. Raises Failure."""

    def brief(self, message: str) -> str:
        """Return an error's message as it may be kept: masked, and then cut short."""

    async def perform(self, step: EffectStep, context: StepContext) -> Result:
        """Carry out a step's effect. Raises Failure or Waiting."""

    async def abandon(self, record: StepRecord) -> None:
        """Call off whatever this step, or a step inside it, is waiting for."""

    async def take_items(
        self, record: StepRecord, most: int, items: list[Json], names: Mapping[str, Json]
    ) -> dict[int, TakenItem]:
        """Put items in the step's backlog and take its oldest, by index. A repeat gets the same."""
