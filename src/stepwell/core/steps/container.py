"""Steps that hold other steps."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from stepwell.core.errors import Location
from stepwell.core.graph import Workload
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.body import Body
from stepwell.core.variables.syntax import Mention

if TYPE_CHECKING:
    from stepwell.core.steps import Step


class ContainerStep(BaseStep):
    has_checkpoints = True

    steps: list["Step"] = Field(min_length=1)

    @cached_property
    def body(self) -> Body:
        return Body(self.steps)

    @property
    def workload(self) -> Workload:
        needs_sandbox = any(step.workload is Workload.SANDBOX for step in self.steps)
        return Workload.SANDBOX if needs_sandbox else Workload.EFFECT

    @property
    def names(self) -> tuple[str, ...]:
        """The variables that it puts in scope for its body."""
        return ()

    @property
    def bars_agents(self) -> str | None:
        """Why no AI step may run inside it, if none may: their cost must have a bound."""
        return None

    def closing_mentions(self) -> Iterator[Mention]:
        """The variables that it reads after its body has run, with the body's steps in scope."""
        return iter(())


def walk(steps: "list[Step]") -> "Iterator[Step]":
    """Every step, at any depth."""
    return (step for _, step in located(steps))


def with_inner(step: BaseStep) -> list[BaseStep]:
    return [step, *(walk(step.steps) if isinstance(step, ContainerStep) else ())]


def located(steps: "list[Step]", *at: str | int) -> "Iterator[tuple[Location, Step]]":
    """Every step, at any depth, with its place in the definition."""
    for index, step in enumerate(steps):
        yield (*at, "steps", index), step
        if isinstance(step, ContainerStep):
            yield from located(step.steps, *at, "steps", index)


def enclosing(body: Body, path: str) -> list[ContainerStep]:
    """The steps that a path leads through, outermost first. Raises LookupError."""
    steps = []
    for step_id in path.split("/")[::2] if path else ():
        if not isinstance(step := body.steps[step_id], ContainerStep):
            raise LookupError(step_id)
        steps.append(step)
        body = step.body
    return steps
