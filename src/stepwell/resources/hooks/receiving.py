"""What comes in at an automation's address."""

import hmac
import time
from dataclasses import dataclass
from uuid import UUID

import asyncpg

from stepwell.core.cause import Cause
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.provider import Provider
from stepwell.core.errors import Conflict, Failure, Invalid, NotFound, Unauthenticated, Unavailable
from stepwell.core.jsonvalue import Json
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.core.triggers import pipeline
from stepwell.core.triggers.modes import AppTrigger, WebhookTrigger
from stepwell.core.triggers.pipeline import Dropped, Match
from stepwell.resources.accounts import service as accounts
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.change import Change, Followup, changing, follow_up
from stepwell.resources.executions.starting import Start
from stepwell.resources.hooks import store
from stepwell.resources.runs import accepting as runs
from stepwell.resources.secrets import service as secrets
from stepwell.resources.triggers.checks import provider_named

KEY_HEADER = "X-Stepwell-Key"


@dataclass(frozen=True)
class Inbox:
    backend: Backend
    hook: asyncpg.Record
    stored: Stored
    trigger: WebhookTrigger | AppTrigger

    @classmethod
    async def at(cls, backend: Backend, address: str) -> "Inbox":
        async with backend.db.connection() as sql:
            hook = await store.find_at(sql, address)
        if hook and not (stored := Stored.of(hook)).deleted_at:
            trigger = stored.read_as(Automation).trigger
            if isinstance(trigger, WebhookTrigger | AppTrigger):
                return cls(backend, hook, stored, trigger)
        raise NotFound("No automation listens at this address.")

    def _keys(self) -> store.Keys:
        try:
            return store.keys_of(self.hook, self.backend.keyring)
        except Failure as failure:
            raise Unavailable("This server lacks the encryption key for this address.") from failure

    def check_key(self, given: str) -> None:
        if not hmac.compare_digest(given.encode(), self._keys().key.encode()):
            raise Unauthenticated(f"Send this automation's key in the header {KEY_HEADER}.")

    async def start(
        self,
        change: Change,
        input_: Json,
        cause: Cause,
        key: str | None,
        masker: Masker | None = None,
    ) -> asyncpg.Record:
        start = Start(None, cause, input_, key, masker=masker or Masker())
        run = await runs.accept(change, self.stored.name, start)
        if self.hook["capture_until"] and self.hook["capture_until"] > self.hook["now"]:
            await self._capture(change, start.masker.value(input_))
        return run

    async def _capture(self, change: Change, input_: Json) -> None:
        sql = change.sql
        await definitions.lock(sql)
        if await store.take_capture(sql, self.stored.id):
            current = await definitions.get(sql, self.stored.id)
            automation = current.read_as(Automation)
            trigger = automation.trigger.model_copy(update={"demo_data": input_})
            spec = automation.model_copy(update={"trigger": trigger}).as_written()
            await definitions.save(sql, current.id, current.resource, spec)
            await audit.record(
                sql, self.hook["capture_by"], "definition.captured", current.resource
            )

    async def drop(self, *drops: Dropped) -> None:
        if drops:
            async with self.backend.db.connection() as sql:
                await store.log_drops(sql, self.stored.id, drops)

    async def receive_from_app(self, headers: dict[str, str], raw: bytes, depth: int) -> Json:
        """The answer for the provider. Whatever it says was stored first."""
        assert isinstance(self.trigger, AppTrigger)
        trigger = self.trigger
        try:
            provider, secret = await self._provider_and_secret(trigger)
            assert provider.signature
            pipeline.verify(provider.signature, secret, headers, raw, time.time())
            body = await off_the_loop(lambda: pipeline.parse_body(provider, headers, raw), len(raw))
        except Dropped as dropped:
            await self.drop(dropped)
            return {"runs": []}
        if (answer := pipeline.challenge_answer(provider, headers, body)) is not None:
            return answer
        results = await off_the_loop(
            lambda: list(pipeline.matches(trigger, provider, headers, body)), len(raw)
        )
        later: list[Followup] = []
        outcomes = [
            each if isinstance(each, Dropped) else await self._start_match(each, depth, later)
            for each in results
        ]
        await follow_up(later)
        await self.drop(*(each for each in outcomes if isinstance(each, Dropped)))
        return {"runs": [str(each) for each in outcomes if isinstance(each, UUID)]}

    async def _provider_and_secret(self, trigger: AppTrigger) -> tuple[Provider, str]:
        """Raises Dropped."""
        try:
            async with self.backend.db.connection() as sql:
                provider = await provider_named(sql, trigger.provider)
                owner = await accounts.executor(sql, self.stored.owner_id)
            if not provider or not provider.signature or trigger.polling(provider):
                raise Dropped(
                    "signature",
                    f'The provider "{trigger.provider}" is deleted, or takes no deliveries here.',
                )
            keys = self._keys()
            if trigger.subscribe and keys.provider_secret:
                return provider, keys.provider_secret
            if trigger.secret:
                return provider, await secrets.reveal(self.backend, owner, trigger.secret)
            return provider, keys.key
        except Failure as failure:
            raise Dropped("signature", str(failure)) from None

    async def _start_match(self, match: Match, depth: int, later: list[Followup]) -> UUID | Dropped:
        try:
            async with changing(self.backend, later) as change:
                run = await self.start(
                    change, as_input(match.item), Cause("app", None, depth), match.key
                )
                # A run that this transaction did not write is the one from the first delivery.
                if run["created_at"] == await change.sql.fetchval("SELECT now()"):
                    return UUID(str(run["id"]))
        except Conflict:  # Providers may change a detail when they send something again.
            pass
        except (Invalid, NotFound) as refusal:
            return Dropped("start", str(refusal), match.event)
        return Dropped("duplicate", "It was delivered before.", match.event)


def as_input(item: Json) -> Json:
    """One item, whatever it is."""
    return item if isinstance(item, dict) else [item]
