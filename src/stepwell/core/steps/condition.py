"""The step that branches on one condition."""

from collections.abc import Iterator
from typing import Literal

from stepwell.core.conditions.evaluate import holds
from stepwell.core.conditions.model import Condition, condition_mentions, condition_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import Branching, ComputeStep, Flow, Result
from stepwell.core.steps.entry import BLANK_CONDITION, Entry, Family
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention


class ConditionStep(ComputeStep):
    """Passes its input down the branch `true` or `false`."""

    entry = Entry(
        label="Condition",
        family=Family.LOGIC,
        about="Go one way if something holds, and another if not",
        guide="`where`. Passes its input down the branch `true` or `false`.",
        blank={"where": BLANK_CONDITION},
    )
    branching = Branching(("true", "false"))

    type: Literal["condition"]
    where: Condition

    @property
    def flow(self) -> Flow:
        return Flow.SAME

    def mentions(self) -> Iterator[Mention]:
        return condition_mentions(self.where, "where")

    def problems(self) -> Iterator[Problem]:
        return condition_problems(self.where, "where")

    def compute(self, items: list[Json], variables: Variables) -> Result:
        result = holds(self.where, variables)
        variables.notes.detail.update(result=result)
        return Result(branch="true" if result else "false")
