from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.jsonvalue import Json, as_items, as_text
from stepwell.core.steps.base import TIMEOUT, EffectStep
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, mentions_in

APPROVED, REJECTED = "approved", "rejected"


class ApprovalStep(EffectStep):
    """Waits until one of the named users approves or rejects."""

    times_itself = True

    type: Literal["approval"]
    approvers: list[str] = Field(min_length=1, max_length=100)
    """Users' names. A variable may give one, or a list."""
    message: str = ""
    """What they are asked."""

    @property
    def acts(self) -> bool:
        return False

    @property
    def choices(self) -> tuple[str, ...]:
        return (APPROVED, REJECTED, TIMEOUT)

    @property
    def usual_branches(self) -> tuple[str, ...]:
        return (APPROVED,)

    def mentions(self) -> Iterator[Mention]:
        yield from mentions_in(self.approvers, "approvers")
        yield from mentions_in(self.message, "message")

    def request(self, variables: Variables) -> Json:
        given: Json = variables.resolve(self.approvers)
        names = [as_text(name) for each in given for name in as_items(each)]
        return {"approvers": names, "message": variables.interpolate(self.message)}
