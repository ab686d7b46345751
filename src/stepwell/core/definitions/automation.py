from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from stepwell.core.access import Kind
from stepwell.core.definitions.base import BaseDefinition
from stepwell.core.definitions.step_checks import step_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, is_input
from stepwell.core.steps import Step
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import walk
from stepwell.core.steps.loop import LoopStep


class Trigger(Model):
    mode: Literal["manual"] = "manual"
    demo_data: Annotated[Json, is_input] = None
    """The input of a run that is given none."""


class Automation(BaseDefinition):
    """A graph of steps. Its runs act as its owner."""

    resource_kind = Kind.AUTOMATION

    kind: Literal["Automation"]
    trigger: Trigger = Trigger()
    strict_variables: bool = False
    """Fail a step on an unresolved variable, instead of warning."""
    steps: list[Step] = Field(min_length=1)

    def problems(self) -> Iterator[Problem]:
        return step_problems(self.steps)

    @cached_property
    def body(self) -> Body:
        return Body(self.steps)

    @cached_property
    def secret_names(self) -> set[str]:
        """The secrets that its variables name."""
        steps = list(walk(self.steps))
        paths = [path for step in steps for path in step.paths]
        paths += [path for step in steps if isinstance(step, LoopStep) for path in step.until_paths]
        return {str(path.segments[0]) for path in paths if path.root == "secrets"}
