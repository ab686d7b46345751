"""The step that makes items out of values and variables."""

from collections.abc import Iterator
from typing import Literal

from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import ComputeStep, Flow, Result
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, mentions_in


class SetStep(ComputeStep):
    """Makes an item from `values`."""

    entry = Entry(
        label="Set",
        family=Family.DATA,
        about="Make an item out of values and variables",
        guide=(
            "`values`; `perItem`. Gives `values` with variables filled in, once or for each `item`."
        ),
        blank={"values": {}},
    )

    type: Literal["set"]
    values: dict[str, Json]
    per_item: bool = False
    """Whether to make an item for each input item, with `item` in scope."""

    @property
    def flow(self) -> Flow:
        return Flow.EACH if self.per_item else Flow.NEW

    @property
    def item_template(self) -> Json:
        return self.values

    def mentions(self) -> Iterator[Mention]:
        return mentions_in(None if self.per_item else self.values, "values")

    def item_mentions(self) -> Iterator[Mention]:
        return mentions_in(self.values if self.per_item else None, "values")

    def compute(self, items: list[Json], variables: Variables) -> Result:
        scopes = map(variables.with_item, items) if self.per_item else [variables]
        return Result(scope.resolve(self.values) for scope in scopes)
