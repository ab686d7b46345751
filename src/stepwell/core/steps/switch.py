from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.conditions.evaluate import holds
from stepwell.core.conditions.model import Condition, condition_mentions, condition_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.steps.base import ERROR, ComputeStep, Result, Word
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention

DEFAULT = "default"


class Case(Model):
    name: Word
    where: Condition


class SwitchStep(ComputeStep):
    """Passes its input down the branch of the first case that holds, or else `default`."""

    type: Literal["switch"]
    cases: list[Case] = Field(min_length=1)

    @property
    def choices(self) -> tuple[str, ...]:
        return (*(str(case.name) for case in self.cases), DEFAULT)

    def mentions(self) -> Iterator[Mention]:
        for index, case in enumerate(self.cases):
            yield from condition_mentions(case.where, "cases", index, "where")

    def problems(self) -> Iterator[Problem]:
        taken = {DEFAULT, ERROR} if self.on_error == "branch" else {DEFAULT}
        for index, case in enumerate(self.cases):
            if str(case.name) in taken:
                message = f'there is already a branch "{case.name}". Give this case another name.'
                yield Problem(("cases", index, "name"), message)
            taken.add(str(case.name))
            yield from condition_problems(case.where, "cases", index, "where")

    def compute(self, items: list[Json], variables: Variables) -> Result:
        match = next((str(case.name) for case in self.cases if holds(case.where, variables)), None)
        variables.notes.detail.update(match=match or DEFAULT)
        return Result(branch=match or DEFAULT)
