"""An automation's inbound side, which turns what arrives into runs."""

import hmac
from dataclasses import dataclass
from uuid import UUID

from stepwell.core.cause import Cause
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Conflict, Failure, NotFound, Refusal, Unauthenticated, Unavailable
from stepwell.core.jsonvalue import Json, RawJson, decoded, type_of
from stepwell.core.masking import Masker
from stepwell.core.triggers.modes import BaseTrigger
from stepwell.core.triggers.pipeline import Dropped, Match
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, Followup, changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.drops import keeping
from stepwell.resources.drops.store import Entry
from stepwell.resources.executions.rows import RunRow
from stepwell.resources.executions.starting import Accepted, Start
from stepwell.resources.hooks import store
from stepwell.resources.hooks.store import HookRow
from stepwell.resources.runs import accepting as runs

KEY_HEADER = "X-Stepwell-Key"


@dataclass(frozen=True)
class Inbox:
    """An automation that receives deliveries or polled items, with its hook and its trigger."""

    backend: Backend
    hook: HookRow
    stored: Stored
    trigger: BaseTrigger

    @classmethod
    async def at(cls, backend: Backend, address: str) -> "Inbox":
        async with backend.db.connection() as sql:
            found = await store.find_at(sql, address)
        if found:
            hook, stored = found
            trigger = None if stored.deleted_at else stored.read_as(Automation).trigger
            if trigger and trigger.has_address:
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
    ) -> Accepted[RunRow]:
        start = Start(None, cause, input_, key, masker=masker or Masker())
        accepted = await runs.accept_once(change, self.stored.name, start)
        if self.hook.is_capturing:
            await self._capture(change, start.masker.value(decoded(input_)))
        return accepted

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
                sql, str(self.hook.capture_by), "definition.captured", current.resource
            )

    async def note(self, dropped: Dropped) -> None:
        """List a drop of which nothing is kept."""
        async with changing(self.backend) as change:
            await keeping.record(change, self.stored, [Entry(dropped)])

    async def start_item_alone(
        self,
        match: Match,
        cause: Cause,
        masker: Masker,
        polled_id: str | None = None,
        later: list[Followup] | None = None,
    ) -> UUID | Dropped:
        """Accept an item's run in a transaction of its own, or return why there is none."""
        try:
            async with changing(self.backend, later) as change:
                return await self._start_item(change, match, cause, masker, polled_id)
        except Dropped as dropped:
            return dropped

    async def start_item(
        self,
        change: Change,
        match: Match,
        cause: Cause,
        masker: Masker,
        polled_id: str | None = None,
    ) -> UUID | Dropped:
        """Accept an item's run within a change, or return why there is none.

        An item that is dropped undoes nothing else in the change.
        """
        try:
            async with change.savepoint() as part:
                return await self._start_item(part, match, cause, masker, polled_id)
        except Dropped as dropped:
            return dropped

    async def _start_item(
        self, change: Change, match: Match, cause: Cause, masker: Masker, polled_id: str | None
    ) -> UUID:
        """Accept an item's run and return its id, or raise Dropped.

        With `polled_id`, the item is marked as seen, and runs only if it is new.
        """
        duplicate = Dropped("duplicate", "It was delivered before.", match.event)
        if polled_id and not await store.mark_seen(change.sql, self.stored.id, [polled_id]):
            raise duplicate
        try:
            accepted = await self.start(change, _as_input(match.item), cause, match.key, masker)
        except Unavailable:
            raise
        except (Refusal, Failure) as refusal:
            # Providers may change a detail when they send something again.
            if isinstance(refusal, Conflict) and match.key:
                raise duplicate from None
            raise Dropped("start", str(refusal), match.event, is_held=True).masked(masker) from None
        if not accepted.is_new:
            raise duplicate
        return accepted.row.id


def _as_input(item: Json) -> Json:
    """Return an input that counts as one item, even if the item is itself a list."""
    if type_of(item) == "object":
        return item
    return RawJson(b"[%b]" % item.data) if isinstance(item, RawJson) else [item]
