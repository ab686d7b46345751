"""The step that takes the branch of the first of several cases that holds."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from stepwell.core.conditions.evaluate import holds
from stepwell.core.conditions.model import Condition, condition_mentions, condition_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model
from stepwell.core.steps.base import ERROR, BaseStep, Branching, ComputeStep, Flow, Result, Word
from stepwell.core.steps.entry import BLANK_CONDITION, Entry, Family
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention

DEFAULT = "default"


def branch_name_problems(step: BaseStep, key: str, names: Sequence[str]) -> Iterator[Problem]:
    taken = {DEFAULT, ERROR} if step.on_error == "branch" else {DEFAULT}
    for index, name in enumerate(names):
        if name in taken:
            message = f'there is already a branch "{name}". Give this one another name.'
            yield Problem((key, index, "name"), message)
        taken.add(name)


class Case(Model):
    name: Word
    where: Condition


class SwitchStep(ComputeStep):
    """Passes its input down the branch of the first case that holds, or else `default`."""

    entry = Entry(
        label="Switch",
        family=Family.LOGIC,
        about="Take the first of several cases that holds",
        guide=(
            "`cases`, each `{name, where}`. Passes its input down the first that holds, or "
            "`default`."
        ),
        blank={"cases": [{"name": "first", "where": BLANK_CONDITION}]},
    )
    branching = Branching((DEFAULT,), listed_in="cases")

    type: Literal["switch"]
    cases: list[Case] = Field(min_length=1)

    @property
    def flow(self) -> Flow:
        return Flow.SAME

    def mentions(self) -> Iterator[Mention]:
        for index, case in enumerate(self.cases):
            yield from condition_mentions(case.where, "cases", index, "where")

    def problems(self) -> Iterator[Problem]:
        yield from branch_name_problems(self, "cases", self.choices[:-1])
        for index, case in enumerate(self.cases):
            yield from condition_problems(case.where, "cases", index, "where")

    def compute(self, items: list[Json], variables: Variables) -> Result:
        match = next((str(case.name) for case in self.cases if holds(case.where, variables)), None)
        variables.notes.detail.update(match=match or DEFAULT)
        return Result(branch=match or DEFAULT)
