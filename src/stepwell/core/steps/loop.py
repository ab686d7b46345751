"""The step that repeats other steps until a condition holds."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.conditions.model import Condition, condition_mentions, condition_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.container import RepeatPlan, RepeatStep
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.syntax import Mention, mentions_in


class LoopStep(RepeatStep):
    """Runs its steps again and again, each pass seeing the one before."""

    entry = Entry(
        label="Loop",
        family=Family.LOGIC,
        about="Repeat some steps until something holds",
        guide=(
            "`steps`, repeated `until` a condition holds; `maxPasses` (100, up to 100000); "
            "`initial`; `collect`."
        ),
        blank={"steps": []},
    )

    type: Literal["loop"]
    until: Condition | None = None
    """The condition that ends the loop.

    It is tested after each pass, and sees that pass's steps.
    """
    max_passes: int = Field(100, ge=1, le=limits.LOOP_PASSES)
    """The most passes. Reaching this number is a normal finish, with a warning."""
    initial: Json = None
    """What `loop.previous` is in the first pass."""
    collect: bool = False
    """Whether to give every pass's items, not only the last one's."""

    @property
    def plan(self) -> RepeatPlan:
        return RepeatPlan(self.initial, self.until, self.max_passes, self.collect)

    @property
    def gives_several(self) -> bool:
        return self.collect

    @property
    def names(self) -> tuple[str, ...]:
        return ("loop",)

    @property
    def bars_agents(self) -> str | None:
        return "a loop cannot hold an AI step"

    def mentions(self) -> Iterator[Mention]:
        return mentions_in(self.initial, "initial")

    def closing_mentions(self) -> Iterator[Mention]:
        return condition_mentions(self.until, "until") if self.until else iter(())

    def problems(self) -> Iterator[Problem]:
        return condition_problems(self.until, "until") if self.until else iter(())
