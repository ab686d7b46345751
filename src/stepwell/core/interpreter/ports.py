"""What the interpreter needs from its surroundings."""

from collections.abc import Callable, Coroutine, Iterable
from typing import Any, Protocol, TypeVar

from stepwell.core.interpreter.records import Payload, StepRecord
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import EffectStep
from stepwell.core.variables.resolver import Variables

T = TypeVar("T")


class Journal(Protocol):
    """A run's records. Any method may raise ClaimLost, which must stop the interpreter."""

    async def recall(self, path: str) -> dict[str, StepRecord]:
        """The settled records of one list of steps, by step id."""

    async def load(self, payloads: Iterable[Payload]) -> None:
        """Give recalled payloads their values."""

    async def attend(self, record: StepRecord, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Do a step's work while no other worker may."""

    async def write(self, record: StepRecord, *, durably: bool) -> None:
        """Unless `durably`, the record may be held back to be committed with later ones."""


class World(Protocol):
    """Everything outside the run, with the rights of the run's owner."""

    async def secret(self, name: str) -> str:
        """Raises Failure."""

    def brief(self, message: str) -> str:
        """An error's message as it may be kept: masked, and then cut short."""

    async def perform(
        self, step: EffectStep, address: str, items: list[Json], variables: Variables
    ) -> list[Json]:
        """The step's output items. Raises Failure."""
