from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from pydantic import Field

from stepwell.core import limits
from stepwell.core.conditions.model import Condition, condition_mentions, condition_problems
from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.container import ContainerStep
from stepwell.core.variables.syntax import Mention, Path, mentions_in


class LoopStep(ContainerStep):
    """Runs its steps again and again, each pass seeing the one before."""

    type: Literal["loop"]
    until: Condition | None = None
    """Tested after each pass, with that pass's steps in scope."""
    max_passes: int = Field(100, ge=1, le=limits.LOOP_PASSES)
    """Reaching it is a normal finish, with a warning."""
    initial: Json = None
    """What `loop.previous` is in the first pass."""
    collect: bool = False
    """Give every pass's items, not only the last one's."""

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

    @cached_property
    def until_paths(self) -> list[Path]:
        return [path for mention in self.closing_mentions() for path in mention.paths()]
