"""Steps that start another execution, and take its result."""

from collections.abc import Iterator
from typing import Literal

from stepwell.core.access import Action, Kind
from stepwell.core.base_definition import Name, Reference
from stepwell.core.errors import Failure, Problem
from stepwell.core.jsonvalue import Json, bounded, describe
from stepwell.core.steps.base import EffectStep
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in


class ChildStep(EffectStep):
    grace_seconds = 10

    input: Json = None
    """The object or list to start with. Left out, it is the step's own input."""
    wait: bool = True
    """With `false`, the step gives the new execution's id at once, and leaves it to itself."""

    def mentions(self) -> Iterator[Mention]:
        return mentions_in(self.input, "input")

    def problems(self) -> Iterator[Problem]:
        if not (isinstance(self.input, dict | list | None) or holds_variable(self.input)):
            message = '"input" must be an object, a list, or a variable that names one.'
            yield Problem(("input",), message)

    def request(self, variables: Variables) -> Json:
        if self.input is None:
            return {}
        value = variables.resolve(self.input)
        if not isinstance(value, dict | list):
            found = "unresolved" if isinstance(value, Unresolved) else describe(value)
            message = f'"input" must be an object or a list, and is {found}.'
            raise Failure("invalid_arguments", message, is_permanent=True)
        return {"input": bounded([value])[0]}

    def whole_request(self, items: list[Json], variables: Variables) -> Json:
        return {"input": items, **self.request(variables)}


class AutomationStep(ChildStep):
    """Runs another automation, and gives the output of its last step."""

    entry = Entry(
        label="Automation",
        family=Family.WAITING,
        about="Run another automation and take its result",
        guide="`automation`, `input`, `wait`. Runs another, and gives its last step's items.",
    )

    type: Literal["automation"]
    automation: Name

    def references(self) -> Iterator[Reference]:
        yield Reference(("automation",), Kind.AUTOMATION, self.automation, Action.RUN)


class JobStep(ChildStep):
    """Runs a job, with its retries, and gives its result."""

    entry = Entry(
        label="Job",
        family=Family.WAITING,
        about="Start a job and take its result",
        guide="`template`, `input`, `wait`. Runs a job template, and gives its result.",
    )

    type: Literal["job"]
    template: Name

    def references(self) -> Iterator[Reference]:
        yield Reference(("template",), Kind.JOB_TEMPLATE, self.template, Action.RUN)
