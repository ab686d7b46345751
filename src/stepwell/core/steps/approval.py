"""The step that waits for a person to approve or reject."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json, as_items, as_text
from stepwell.core.steps.base import TIMEOUT, Branching, EffectStep, Installation
from stepwell.core.steps.entry import Entry, Family
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import Mention, mentions_in

APPROVED, REJECTED = "approved", "rejected"


class ApprovalStep(EffectStep):
    """Waits until one of the named users approves or rejects."""

    times_itself = True
    entry = Entry(
        label="Approval",
        family=Family.WAITING,
        about="Ask people to approve or reject",
        guide=(
            "`approvers` (users' names), `message`. Branches `approved`, `rejected` and `timeout`."
        ),
        blank={"approvers": []},
    )
    branching = Branching((APPROVED, REJECTED, TIMEOUT), is_first_usual=True)

    type: Literal["approval"]
    approvers: list[str] = Field(min_length=1, max_length=100)
    """The names of the users who may decide. A variable may give one, or a list."""
    message: str = ""
    """The question that the approvers are asked."""

    @property
    def acts(self) -> bool:
        return False

    def mentions(self) -> Iterator[Mention]:
        yield from mentions_in(self.approvers, "approvers")
        yield from mentions_in(self.message, "message")

    async def problems_in(self, installation: Installation) -> list[Problem]:
        return await installation.approver_problems(self.approvers)

    def request(self, variables: Variables) -> Json:
        given: Json = variables.resolve(self.approvers)
        names = [as_text(name) for each in given for name in as_items(each)]
        return {"approvers": names, "message": variables.interpolate(self.message)}
