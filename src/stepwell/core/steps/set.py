from collections.abc import Iterator
from typing import Literal

from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import ComputeStep, Result
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, mentions_in


class SetStep(ComputeStep):
    """Makes an item from `values`."""

    type: Literal["set"]
    values: dict[str, Json]
    per_item: bool = False
    """Make one for each input item, with `item` in scope."""

    def mentions(self) -> Iterator[Mention]:
        return mentions_in(None if self.per_item else self.values, "values")

    def item_mentions(self) -> Iterator[Mention]:
        return mentions_in(self.values if self.per_item else None, "values")

    def compute(self, items: list[Json], variables: Variables) -> Result:
        scopes = map(variables.with_item, items) if self.per_item else [variables]
        return Result(scope.resolve(self.values) for scope in scopes)
