"""Polling a source once. Items are remembered by id, so seeing them again is harmless."""

from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import partial
from uuid import UUID

import structlog

from stepwell.adapters.subprocesses.messages import SubprocessLost
from stepwell.core.cause import Cause
from stepwell.core.conversions import to_instant
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import ErrorInfo, Failure, Unavailable, refusals_as_failures
from stepwell.core.incidents import IncidentCause
from stepwell.core.interpreter.governor import TooHeavy
from stepwell.core.jsonvalue import Json, as_text
from stepwell.core.triggers import cursor, pipeline
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.pipeline import Dropped, Match, read_path
from stepwell.core.triggers.provider import Poll, Provider
from stepwell.effects.heavy.governors import EffectGovernor
from stepwell.effects.heavy.triggers import governed
from stepwell.effects.poll_pages import Page, pages_of
from stepwell.effects.provider_calls import ProviderCalls
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.providers import provider_named
from stepwell.resources.definitions.store import Stored
from stepwell.resources.drops import keeping
from stepwell.resources.drops.arrivals import PolledItem, PolledPage
from stepwell.resources.drops.store import Entry
from stepwell.resources.hooks import store
from stepwell.resources.hooks.filters import watch_filter
from stepwell.resources.hooks.inbox import Inbox
from stepwell.resources.incidents import reporting
from stepwell.resources.timers import store as timers

log = structlog.get_logger()

_ITEM_BYTES = 1000
"""Handling an item costs about as much as decoding this many bytes does."""
_FIRST_POLL_GRACE = timedelta(minutes=1)
"""What a first poll finds within this time of the save is taken to have been there before."""


async def poll_once(backend: Backend, services: WorkerServices, definition_id: UUID) -> int:
    """Poll the automation's source, and return how many runs that started.

    A failure is an incident, and the next poll tries again.
    """
    async with backend.db.connection() as sql:
        hook = await store.find(sql, definition_id)
        timer = await timers.find(sql, definition_id)
        if not hook or not timer or timer.is_paused or timer.rule != "poll":
            return 0
        stored = await definitions.get(sql, definition_id)
        if not (app := stored.read_as(Automation).trigger.app):
            return 0
        provider = await provider_named(sql, app.provider)
    if not provider or not app.polling(provider):
        return 0
    try:
        polling = partial(_poll, hook, stored, provider)
        polled = await governed(backend, services, definition_id, polling)
    except SubprocessLost:
        message = "The process that read the answer ended, perhaps for lack of memory."
        polled = _Polled(error=ErrorInfo("poll", message))
    async with changing(backend) as change:
        current = await store.find(change.sql, definition_id, lock=True)
        timer = await timers.find(change.sql, definition_id)
        is_reset = not current or current.polling_since != hook.polling_since
        if is_reset or not timer or timer.rule != "poll":
            return polled.started
        error = polled.error
        await store.set_error(change.sql, definition_id, error.message if error else None)
        if polled.is_complete:
            await store.advance_cursor(change.sql, definition_id, polled.cursor, hook.now)
        if error:
            await reporting.report(
                change, definition_id, IncidentCause.POLL, error.code, error.message
            )
        else:
            await reporting.resolve(change, definition_id, IncidentCause.POLL)
    return polled.started


@dataclass
class _Polled:
    started: int = 0
    is_complete: bool = False
    cursor: Json = None
    error: ErrorInfo | None = None


async def _poll(
    hook: store.HookRow,
    stored: Stored,
    provider: Provider,
    backend: Backend,
    services: WorkerServices,
    governor: EffectGovernor,
) -> _Polled:
    trigger = stored.read_as(Automation).trigger
    assert trigger.app, "only an app's trigger is polled"
    poll = trigger.app.polling(provider)
    assert poll
    calls = ProviderCalls.of(backend, services, stored).under(governor)
    polling = _Polling(Inbox(backend, hook, stored, trigger), calls, trigger.app, provider, poll)
    polled = _Polled()
    try:
        with refusals_as_failures():
            polled.cursor = await polling.run()
        polled.is_complete = True
        polling.check_cursor()
    except Failure as failure:
        polled.error = ErrorInfo(failure.code, calls.actor.masker.brief(str(failure)))
    except (Unavailable, TooHeavy):
        raise
    except Exception:  # Nobody attends a poll, so even a fault of Stepwell's must be an incident.
        log.exception("A poll broke", automation=stored.name)
        polled.error = ErrorInfo("internal_error", "Stepwell failed. See the worker's log.")
    return replace(polled, started=polling.started)


class _Polling:
    """One pass over a source's pages, which starts a run for each new item that matches."""

    def __init__(
        self,
        inbox: Inbox,
        calls: ProviderCalls,
        trigger: AppSource,
        provider: Provider,
        poll: Poll,
    ) -> None:
        self._inbox = inbox
        self._calls = calls
        self._trigger = trigger
        self._provider = provider
        self._poll = poll
        self._is_by_item = bool(poll.cursor and poll.cursor.startswith("item"))
        self._found = self._with_id = self._with_cursor = 0
        self.started = 0

    async def run(self) -> Json:
        """Handle every page, and return the new cursor.

        The cursor moves only once every page is handled, so a crash skips nothing.
        """
        hook, poll = self._inbox.hook, self._poll
        reached = hook.cursor
        roots = {
            "cursor": cursor.behind(reached, poll.lookback) if self._is_by_item else reached,
            "with": self._provider.defaults | self._trigger.settings,
        }
        async for page in pages_of(self._calls, poll, self._trigger.token, roots):
            await self._handle(page)
            if self._is_by_item:
                reached = cursor.highest([reached, *map(self._cursor_of, page.items)], hook.now)
            else:
                reached = read_path(poll.cursor, **page.answer) or reached
        # Were this to count as the first poll, mending the path would run all that is old.
        if self._found > 1 and not self._with_id:
            raise Failure("poll", f'No item has {poll.id}. Set "id" to what tells items apart.')
        async with self._inbox.backend.db.connection() as sql:
            await store.forget_old_items(sql, self._inbox.stored.id)
        return reached

    def check_cursor(self) -> None:
        """Raise Failure if the cursor cannot move. The items have been handled all the same."""
        if self._is_by_item and self._found and not self._with_cursor:
            raise Failure("poll", f"{self._poll.cursor} is not a time or a number in any item.")

    def _cursor_of(self, item: Json) -> Json:
        return read_path(self._poll.cursor, item=item) if self._is_by_item else None

    def _rank_of(self, item: Json) -> Decimal | None:
        return cursor.rank(self._cursor_of(item))

    async def _handle(self, page: Page) -> None:
        """Start the new items, oldest first. Each is marked as seen together with its outcome."""
        inbox, masker = self._inbox, self._calls.actor.masker
        governor = self._calls.actor.governor
        governor.check(len(page.items) * _ITEM_BYTES)
        ids = [pipeline.id_of_polled(self._poll, item) for item in page.items]
        self._found += len(ids)
        self._with_id += sum(map(bool, ids))
        self._with_cursor += sum(self._rank_of(item) is not None for item in page.items)
        # An item with no id is known by its content, so that it is listed once.
        by_key = {
            id_ or as_text([None, item]): (id_, item)
            for id_, item in zip(ids, page.items, strict=True)
        }
        async with inbox.backend.db.connection() as sql:
            new = await store.unseen(sql, inbox.stored.id, list(by_key))
        drops: dict[str, tuple[PolledItem, Dropped]] = {}
        results: list[Match | Dropped] = []
        for key in sorted(
            filter(new.__contains__, by_key), key=lambda key: self._rank_of(by_key[key][1]) or 0
        ):
            id_, value = by_key[key]
            item = PolledItem(id_, pipeline.event_of(self._provider, value, **page.answer), value)
            result = await governor.compute(partial(self._match, item))
            if isinstance(result, Match):
                outcome = await inbox.start_item_alone(result, Cause("poll"), masker, polled_id=key)
            else:
                outcome = result = result.masked(masker)
            results.append(result)
            if isinstance(outcome, UUID):
                self.started += 1
            elif outcome.stage != "duplicate":
                drops[key] = item, outcome
        if drops:
            await self._keep(drops)
        await watch_filter(inbox, self._trigger, results)

    def _match(self, item: PolledItem) -> Match | Dropped:
        hook = self._inbox.hook
        if not item.id:
            return pipeline.without_id(self._poll.id)
        result = pipeline.match(self._trigger, item.value, item.event, None)
        if hook.polled_at or self._poll.existing == "run":
            return result
        made_at = to_instant(self._cursor_of(item.value))
        if made_at is not None and made_at >= int(hook.polling_since.timestamp()):
            return result
        if made_at is None and (hook.error or hook.now - hook.polling_since > _FIRST_POLL_GRACE):
            if isinstance(result, Dropped):
                return result
            reason = (
                f"No poll worked when the trigger was saved, so item {item.id} may be old or new."
            )
            return Dropped("held", reason, item.event, is_held=True)
        reason = f'Item {item.id} was there at the first poll, and "existing" is skip.'
        return Dropped("poll", reason, item.event)

    async def _keep(self, drops: dict[str, tuple[PolledItem, Dropped]]) -> None:
        inbox, masker = self._inbox, self._calls.actor.masker
        async with changing(inbox.backend) as change:
            keys = await store.mark_seen(change.sql, inbox.stored.id, list(drops))
            entries = [
                Entry(drops[key][1], position, store.digest_of(key), masker.text(drops[key][0].id))
                for position, key in enumerate(keys)
            ]
            items = [drops[key][0] for key in keys]
            kept = PolledPage(inbox.hook.now, items, masker)
            await keeping.record(change, inbox.stored, entries, kept)
