"""Requests that an app trigger makes to its provider, with the rights of the automation's owner."""

from dataclasses import dataclass, replace

from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.notes import Notes
from stepwell.core.phrases import megabytes
from stepwell.core.tools.arguments import arguments_for
from stepwell.core.tools.http import ONE_REQUEST, HttpInput
from stepwell.core.variables.resolver import Variables
from stepwell.core.variables.syntax import mentions_in
from stepwell.core.variables.templates import secrets_named
from stepwell.effects.actor import Actor
from stepwell.effects.heavy.governors import EffectGovernor
from stepwell.effects.services import WorkerServices
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import answer_in, call_http, check_status, reply_to
from stepwell.resources.backend import Backend
from stepwell.resources.definitions.store import Stored


@dataclass(frozen=True)
class ProviderCalls:
    actor: Actor

    @classmethod
    def of(cls, backend: Backend, services: WorkerServices, stored: Stored) -> "ProviderCalls":
        return cls(Actor(backend, services, stored.owner_id, None, Masker()))

    def under(self, governor: EffectGovernor) -> "ProviderCalls":
        return ProviderCalls(replace(self.actor, governor=governor))

    async def read_secrets(self, template: dict[str, Json], token: str | None) -> dict[str, Json]:
        """Return what a request's `secrets` and `token` variables read. Raises Failure."""
        await self.actor.executor()
        secrets = {
            name: await self.actor.secret(name) for name in secrets_named(mentions_in(template))
        }
        hidden = {"secrets": secrets, "token": token and await self.actor.secret(token)}
        self.actor.masker.learn_words_around(hidden, mentions_in(template))
        return hidden

    def fill(
        self, template: dict[str, Json], roots: dict[str, Json], *, only_reads: bool = False
    ) -> HttpInput:
        """Fill in a request. One that `only_reads` may have empty variables. Raises Failure."""
        arguments = arguments_for(
            ONE_REQUEST, template, Variables(roots, Notes()), only_reads=only_reads
        )
        ONE_REQUEST.check(arguments, self.actor.masker)
        return HttpInput.model_validate(arguments)

    async def prepare(
        self, template: dict[str, Json], token: str | None, roots: dict[str, Json]
    ) -> HttpInput:
        """Read a single request's secrets, and fill it in. Raises Failure."""
        return self.fill(template, roots | await self.read_secrets(template, token))

    async def send(self, request: HttpInput) -> dict[str, Json]:
        """Send a request, and return the answer's `status`, `headers` and `body`.

        Raises Failure.
        """
        [answer] = await call_http(request, ToolCall(self.actor, Notes()))
        return dict(answer)

    async def subscribe(self, request: HttpInput, idempotency_key: str) -> dict[str, Json]:
        """Do as `send` does, but refuse an answer that is too large for the event loop."""
        reply = await reply_to(request, call := ToolCall(self.actor, Notes(), idempotency_key))
        check_status(request, reply)
        if reply.size > limits.LIGHT_BYTES:
            limit = megabytes(limits.LIGHT_BYTES)
            message = f"The answer to {request.method} {request.url} is over the limit of {limit}."
            raise Failure("output_too_large", message)
        return answer_in(reply, call.notes)

    async def unsubscribe(self, request: HttpInput) -> None:
        """Cancel a subscription, which may be gone already. Raises Failure."""
        reply = await reply_to(request, ToolCall(self.actor, Notes()))
        if reply.status not in (404, 410):
            check_status(request, reply)
