"""The step that keeps the items for which a condition holds."""

from collections.abc import Iterator
from typing import Literal

from stepwell.core.conditions.evaluate import holds
from stepwell.core.conditions.model import Condition, condition_mentions, condition_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.notes import Notes
from stepwell.core.steps.base import ComputeStep, Flow, Result
from stepwell.core.steps.entry import BLANK_CONDITION, Entry, Family
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention


class FilterStep(ComputeStep):
    """Keeps the input items for which `where` holds."""

    entry = Entry(
        label="Filter",
        family=Family.LOGIC,
        about="Keep the items that pass a test",
        guide="`where`, tested for each `item`; `continueOnEmpty`. Gives those that pass.",
        blank={"where": BLANK_CONDITION},
        reads_item=True,
    )

    type: Literal["filter"]
    where: Condition
    continue_on_empty: bool = False
    """Whether the steps after it run when no item passes."""

    @property
    def flow(self) -> Flow:
        return Flow.SOME

    def item_mentions(self) -> Iterator[Mention]:
        return condition_mentions(self.where, "where")

    def problems(self) -> Iterator[Problem]:
        return condition_problems(self.where, "where")

    def compute(self, items: list[Json], variables: Variables) -> Result:
        passed = [item for item in items if holds(self.where, variables.with_item(item))]
        variables.notes.detail.update({"in": len(items), "out": len(passed)})
        return Result(passed, is_live=bool(passed) or self.continue_on_empty)

    def take_stand_in(self, items: list[Json] | None, branch: str | None, notes: Notes) -> Result:
        return Result(items or [], is_live=bool(items) or self.continue_on_empty)
