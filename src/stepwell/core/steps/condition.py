from collections.abc import Iterator
from typing import Literal

from stepwell.core.conditions.evaluate import holds
from stepwell.core.conditions.model import Condition, condition_mentions, condition_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import ComputeStep, Result
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention


class ConditionStep(ComputeStep):
    """Passes its input down the branch `true` or `false`."""

    type: Literal["condition"]
    where: Condition

    @property
    def choices(self) -> tuple[str, ...]:
        return ("true", "false")

    def mentions(self) -> Iterator[Mention]:
        return condition_mentions(self.where, "where")

    def problems(self) -> Iterator[Problem]:
        return condition_problems(self.where, "where")

    def compute(self, items: list[Json], variables: Variables) -> Result:
        result = holds(self.where, variables)
        variables.notes.detail.update(result=result)
        return Result(branch="true" if result else "false")
