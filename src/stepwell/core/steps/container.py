"""The shapes that hold other steps, map and repeat, and walking through them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import Field, GetPydanticSchema

from stepwell.core.conditions.model import Condition
from stepwell.core.errors import Location
from stepwell.core.graph import Workload
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.body import Body
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, Path

_InnerStep = Annotated[
    BaseStep, GetPydanticSchema(lambda _, schemas: schemas.generate_schema("Step"))
]
"""A step in a body. It is validated as the union `Step`, which the package supplies later."""


class ContainerStep(BaseStep):
    """A step that runs a list of other steps, its body."""

    has_checkpoints = True

    steps: list[_InnerStep] = Field(min_length=1)

    @cached_property
    def body(self) -> Body:
        return Body(self.steps)

    @property
    def workload(self) -> Workload:
        needs_sandbox = any(step.workload is Workload.SANDBOX for step in self.steps)
        return Workload.SANDBOX if needs_sandbox else Workload.EFFECT

    @property
    def names(self) -> tuple[str, ...]:
        """The variables that the step puts in scope for its body."""
        return ()

    @property
    def bars_agents(self) -> str | None:
        """Why no AI step may run inside this one, if none may: their cost must have a bound."""
        return None

    def closing_mentions(self) -> Iterator[Mention]:
        """Yield the variables that it reads after its body, with the body's steps in scope."""
        return iter(())

    @cached_property
    def closing_paths(self) -> list[Path]:
        return [path for mention in self.closing_mentions() for path in mention.paths()]


@dataclass(frozen=True)
class MapPlan:
    """How a body is run for each item."""

    items: Json
    """A list, or a variable that names one. None stands for the step's input."""
    concurrency: int
    max_items: int | None
    """With a number, the items pass through a backlog, and a run takes that many."""
    stops_at_error: bool


class MapStep(ContainerStep):
    """A step that runs its body once for each item."""

    @property
    @abstractmethod
    def plan(self) -> MapPlan: ...

    @abstractmethod
    def select(self, input_items: list[Json], variables: Variables) -> list[Json]:
        """Return the items to go through. Raises Failure."""


@dataclass(frozen=True)
class RepeatPlan:
    """How a body is run pass after pass."""

    initial: Json
    """The value that the first pass takes as the output of the pass before it."""
    until: Condition | None
    max_passes: int
    collects: bool
    """Whether the step gives every pass's items, instead of the last one's."""


class RepeatStep(ContainerStep):
    """A step that runs its body again and again."""

    @property
    @abstractmethod
    def plan(self) -> RepeatPlan: ...


def walk(steps: Sequence[BaseStep]) -> Iterator[BaseStep]:
    """Yield every step, at any depth."""
    return (step for _, step in located(steps))


def with_inner(step: BaseStep) -> list[BaseStep]:
    return [step, *(walk(step.steps) if isinstance(step, ContainerStep) else ())]


def located(steps: Sequence[BaseStep], *at: str | int) -> Iterator[tuple[Location, BaseStep]]:
    """Yield every step, at any depth, with its place in the definition."""
    for index, step in enumerate(steps):
        yield (*at, "steps", index), step
        if isinstance(step, ContainerStep):
            yield from located(step.steps, *at, "steps", index)


def enclosing(body: Body, path: str) -> list[ContainerStep]:
    """Return the steps that a path leads through, outermost first. Raises LookupError."""
    steps = []
    for step_id in path.split("/")[::2] if path else ():
        if not isinstance(step := body.steps[step_id], ContainerStep):
            raise LookupError(step_id)
        steps.append(step)
        body = step.body
    return steps
