"""The context that a step's effect is given."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from uuid import UUID, uuid5

from stepwell.core.access import Principal
from stepwell.core.definitions.automation import Automation
from stepwell.core.graph import Edge
from stepwell.core.interpreter.ports import StepContext
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.notes import Notes
from stepwell.core.steps.base import Result
from stepwell.core.steps.container import enclosing
from stepwell.core.variables.resolver import Variables
from stepwell.effects.actor import Actor
from stepwell.resources.change import Change
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.runs.journal import RunJournal


@dataclass(frozen=True)
class StepCall:
    run: RunRow
    automation: Automation
    actor: Actor
    owner: Principal
    """The executor, as it was at most a second ago."""
    journal: RunJournal
    context: StepContext
    identity: UUID
    """An id that this step keeps in each repeat and retry, and that no other step has."""
    read_secret: Callable[[str], Awaitable[str]]
    """A reader for secrets that no definition names, which the run's later steps then mask too."""

    @property
    def items(self) -> list[Json]:
        return self.context.items

    @property
    def variables(self) -> Variables:
        return self.context.variables

    @property
    def notes(self) -> Notes:
        return self.variables.notes

    @property
    def bars_agents(self) -> str | None:
        """Return the reason, if any, why no AI step may run here or in a run called from here."""
        around = enclosing(self.automation.body, self.context.record.path)
        return next(
            filter(None, [*(each.bars_agents for each in around), self.run.bars_agents]), None
        )

    def is_followed(self, branch: str) -> bool:
        """Tell whether some step comes after this branch by name."""
        record, top = self.context.record, self.automation.body
        body = [top, *(each.body for each in enclosing(top, record.path))][-1]
        edge = Edge(record.step_id, branch)
        return any(edge in child.after for child in body.graph.children[record.step_id])

    def key_for(self, request: Json) -> UUID:
        """Return a key that is the same whenever this step makes this request, even in a retry.

        Secrets do not count, so that mending a credential does not make it another request.
        """
        return uuid5(self.identity, encode(self.actor.masker.value(request)).decode())

    async def confirm(self) -> None:
        """Raise ClaimLost unless this worker still holds the step. Call it before each effect."""
        await self.journal.lease().confirm()

    async def exactly_once(self, work: Callable[[Change], Awaitable[Iterable[Json]]]) -> Result:
        """Do work that returns the step's items, and commit it together with the step's record."""

        async def result_of(change: Change) -> Result:
            return Result(await work(change))

        return await self.journal.write_with(self.context.record, result_of, self.context.finish)
