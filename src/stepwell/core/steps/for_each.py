"""The step that runs other steps once for each item."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.errors import Failure, Problem
from stepwell.core.jsonvalue import Json, as_items, describe
from stepwell.core.steps.container import MapPlan, MapStep
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.resolver import Unresolved, Variables
from stepwell.core.variables.syntax import Mention, holds_variable, mentions_in

_RESERVED = ("trigger", "steps", "loop", "run", "secrets")


class ForEachStep(MapStep):
    """Runs its steps for each item, and gives the last one's items in item order."""

    entry = Entry(
        label="For each",
        family=Family.LOGIC,
        about="Run some steps for every item",
        guide=(
            "`steps`, run for each `item` of `items` (left out, its input); `as` (another name "
            "for the item); `concurrency`; `maxItems`; `onItemError` (fail, continue). Gives the "
            "last step's items."
        ),
        blank={"steps": []},
    )

    type: Literal["for_each"]
    items: Json = None
    """A list, or a variable that names one. Left out, it is the step's input."""
    item_name: str = Field("item", alias="as", pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")
    """Another name for `item`, which nested steps cannot hide."""
    concurrency: int = Field(8, ge=1, le=limits.ITEM_CONCURRENCY)
    max_items: int | None = Field(None, ge=1, le=limits.BACKLOG_ITEMS)
    """The most items for one run. The rest wait for the next, which takes them first."""
    on_item_error: Literal["fail", "continue"] = "fail"

    @property
    def plan(self) -> MapPlan:
        return MapPlan(self.items, self.concurrency, self.max_items, self.on_item_error == "fail")

    @property
    def gives_several(self) -> bool:
        return self.max_items != 1

    @property
    def names(self) -> tuple[str, ...]:
        return ("item", self.item_name)

    @property
    def bars_agents(self) -> str | None:
        return None if self.max_items else 'a for_each must set "maxItems" to hold an AI step'

    def mentions(self) -> Iterator[Mention]:
        return mentions_in(self.items, "items")

    def problems(self) -> Iterator[Problem]:
        if self.item_name in _RESERVED:
            yield Problem(("as",), f'"{self.item_name}" is a variable already. Pick another name.')
        if not (isinstance(self.items, list | None) or holds_variable(self.items)):
            message = (
                '"items" must be a list or a variable in braces, such as "{{trigger.orders}}".'
            )
            yield Problem(("items",), message)

    def select(self, input_items: list[Json], variables: Variables) -> list[Json]:
        if self.items is None:
            return input_items
        value = variables.resolve(self.items)
        if isinstance(value, Unresolved):
            return []
        if value is None:
            variables.notes.warn('"items" is null, so nothing ran.')
        elif not isinstance(value, list | dict):
            raise Failure("invalid_items", f'"items" must be a list, and is {describe(value)}.')
        return as_items(value)
