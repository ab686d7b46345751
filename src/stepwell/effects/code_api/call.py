"""The context of one call on the `api` object."""

from dataclasses import dataclass, field
from uuid import UUID

from stepwell.core import limits
from stepwell.core.errors import TooLarge
from stepwell.core.interpreter.marking import EffectMark
from stepwell.core.jsonvalue import Json, encode
from stepwell.core.notes import Notes
from stepwell.core.phrases import megabytes
from stepwell.effects.actor import Actor
from stepwell.resources.executions.starting import Start


@dataclass(frozen=True)
class Call:
    actor: Actor
    id: UUID
    """The call's id, which stays the same if it is repeated after a database outage."""
    definition_id: UUID
    identity: UUID
    """An id of the job or step, which stays the same each time that it is repeated or retried."""
    notes: Notes = field(default_factory=Notes)
    mark: EffectMark = field(default_factory=EffectMark)

    async def start(self, input_: Json, idempotency_key: str | None) -> Start:
        """Build the request to start a job, an event or a webhook on the executor's behalf."""
        actor = self.actor
        assert actor.cause
        if len(encode(input_)) > limits.REQUEST_BYTES:
            raise TooLarge(f"That is over the limit of {megabytes(limits.REQUEST_BYTES)}.")
        return Start(
            await actor.executor(),
            actor.cause,
            input_,
            idempotency_key or str(self.id),
            masker=actor.masker,
        )
