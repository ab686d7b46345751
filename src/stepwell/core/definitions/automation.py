"""The definition of an automation: a trigger and a graph of steps."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from stepwell.core.access import Kind
from stepwell.core.base_definition import BaseDefinition, Reference
from stepwell.core.buckets import Bucket
from stepwell.core.definitions.several_items import unindexed_reads
from stepwell.core.definitions.step_checks import response_problems, step_problems
from stepwell.core.errors import Problem
from stepwell.core.fairness import Priority
from stepwell.core.steps import Step
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import ContainerStep, located, walk
from stepwell.core.triggers.modes import DEFAULT_TRIGGER, Trigger
from stepwell.core.variables.syntax import Path, mentions_in
from stepwell.core.versions import VersionName


class RunBucket(Bucket):
    root = "trigger"


class Automation(BaseDefinition):
    """A graph of steps. Its runs act as its owner."""

    resource_kind = Kind.AUTOMATION

    kind: Literal["Automation"]
    trigger: Trigger = DEFAULT_TRIGGER
    strict_variables: bool = False
    """Whether an unresolved variable fails its step, instead of giving a warning."""
    concurrency: RunBucket | None = None
    priority: Priority = "normal"
    """How much of busy workers its runs may take, beside other work."""
    active_version: VersionName | None = None
    """The saved version that runs, by its number or an alias. Left out, the draft runs."""
    steps: list[Step] = Field(min_length=1)
    layout: dict[str, Annotated[list[int | float], Field(min_length=2, max_length=2)]] = {}
    """Where the canvas draws each step, by its address, as in `each/save`. Runs ignore it."""

    def problems(self) -> Iterator[Problem]:
        found = list(step_problems(self.steps))
        yield from found
        yield from (problem.under("trigger") for problem in self.trigger.problems())
        are_steps_sound = all(problem.is_warning for problem in found)
        in_response = list(response_problems(self.trigger.response_template, self.steps))
        yield from in_response
        if are_steps_sound and not in_response:
            yield from self.unindexed_reads()
        if not self.trigger.takes_input and are_steps_sound and self._reads_trigger:
            message = (
                "steps read the trigger, and a scheduled run has no input: it takes the demo data."
            )
            yield Problem(("trigger", "mode"), message, is_warning=True)

    def unindexed_reads(self) -> Iterator[Problem]:
        """Warn of variables that are likely to read a field of several items.

        The automation must be valid.
        """
        outside_steps = [
            *mentions_in(self.trigger.response_template, "trigger", "response"),
            *mentions_in(self.concurrency and self.concurrency.key, "concurrency", "key"),
        ]
        return unindexed_reads(self.steps, self.trigger.demo_data, outside_steps)

    def references(self) -> Iterator[Reference]:
        yield from (each.under("trigger") for each in self.trigger.references())
        for at, step in located(self.steps):
            yield from (each.under(*at) for each in step.references())

    @property
    def as_automation(self) -> "Automation":
        """The automation that its runs carry out, which is itself. An agent has this too."""
        return self

    @cached_property
    def body(self) -> Body:
        return Body(self.steps)

    @cached_property
    def _paths(self) -> list[Path]:
        steps = list(walk(self.steps))
        containers = [step for step in steps if isinstance(step, ContainerStep)]
        closing = [path for step in containers for path in step.closing_paths]
        return [path for step in steps for path in step.paths] + closing

    @property
    def _reads_trigger(self) -> bool:
        return any(path.root == "trigger" for path in self._paths)

    @cached_property
    def secret_names(self) -> set[str]:
        """The secrets that the automation's variables name."""
        return {str(path.segments[0]) for path in self._paths if path.root == "secrets"}
