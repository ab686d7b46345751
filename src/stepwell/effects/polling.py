"""One poll of a source. Items are remembered by id, so seeing them again is harmless."""

from collections.abc import AsyncIterator
from decimal import Decimal
from urllib.parse import urljoin, urlsplit
from uuid import UUID

from stepwell.core.cause import Cause
from stepwell.core.conditions.values import to_instant
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.provider import Poll, Provider
from stepwell.core.errors import Failure
from stepwell.core.jsonvalue import Json, as_text, describe
from stepwell.core.triggers import cursor, pipeline
from stepwell.core.triggers.modes import AppTrigger
from stepwell.core.triggers.pipeline import Dropped, read_path
from stepwell.effects.outside import Outside
from stepwell.effects.provider_calls import ProviderCalls
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.executions.change import changing
from stepwell.resources.hooks import store
from stepwell.resources.hooks.receiving import Inbox, as_input
from stepwell.resources.timers import store as timers
from stepwell.resources.triggers.checks import provider_named

_MOST_PAGES = 1000


async def poll_once(backend: Backend, outside: Outside, definition_id: UUID) -> int:
    """How many runs it made. A failure is shown on the hook, and the next poll tries again."""
    async with backend.db.connection() as sql:
        hook = await store.find(sql, definition_id)
        timer = await timers.find(sql, definition_id)
        if not hook or not timer or timer["is_paused"] or timer["rule"] != "poll":
            return 0
        stored = await definitions.get(sql, definition_id)
        trigger = stored.read_as(Automation).trigger
        if not isinstance(trigger, AppTrigger):
            return 0
        provider = await provider_named(sql, trigger.provider)
    if not provider or not (poll := trigger.polling(provider)):
        return 0
    inbox = Inbox(backend, hook, stored, trigger)
    calls = ProviderCalls.of(backend, outside, stored)
    polling = _Polling(inbox, calls, trigger, provider, poll)
    try:
        reached = await polling.run()
        state = {"cursor": reached, "polled_at": hook["now"], "error": None}
    except Failure as failure:
        state = {"error": calls.actor.masker.brief(str(failure))}
    async with backend.db.transaction() as sql:
        current = await store.find(sql, definition_id, lock=True)
        if current and current["polling_since"] == hook["polling_since"]:  # Or else it was reset.
            await store.update(sql, definition_id, **state)
    return polling.started


class _Polling:
    def __init__(
        self,
        inbox: Inbox,
        calls: ProviderCalls,
        trigger: AppTrigger,
        provider: Provider,
        poll: Poll,
    ) -> None:
        self._inbox = inbox
        self._calls = calls
        self._trigger = trigger
        self._provider = provider
        self._poll = poll
        self._is_by_item = bool(poll.cursor and poll.cursor.startswith("item"))
        self.started = 0

    async def run(self) -> Json:
        """The cursor moves only once every page has been handled, so a crash skips nothing."""
        reached = self._inbox.hook["cursor"]
        since = cursor.behind(reached, self._poll.lookback) if self._is_by_item else reached
        async for answer in self._pages(since):
            items = read_path(self._poll.items, **answer)
            if not isinstance(items, list):
                raise Failure(
                    "poll", f"{self._poll.items} is {describe(items)} in the answer, not a list."
                )
            if self._is_by_item and items and all(self._rank_of(each) is None for each in items):
                raise Failure("poll", f"{self._poll.cursor} is not a time or a number in any item.")
            await self._handle(items, answer)
            if self._is_by_item:
                reached = cursor.highest(
                    [reached, *map(self._cursor_of, items)], self._inbox.hook["now"]
                )
            else:
                reached = read_path(self._poll.cursor, **answer) or reached
        async with self._inbox.backend.db.connection() as sql:
            await store.forget_old_items(sql, self._inbox.stored.id)
        return reached

    async def _pages(self, since: Json) -> AsyncIterator[dict[str, Json]]:
        roots = {
            "cursor": since,
            "page": None,
            "with": self._provider.defaults | self._trigger.settings,
        }
        first = request = await self._calls.prepare(self._poll.request, self._trigger.token, roots)
        for _ in range(_MOST_PAGES):
            yield (answer := await self._calls.send(request))
            page = read_path(self._poll.next_page, **answer)
            if page in (None, "", False):
                return
            if isinstance(page, str) and page.startswith(("http://", "https://", "/")):
                url = urljoin(request.url, page)
                if urlsplit(url)[:2] != urlsplit(first.url)[:2]:
                    raise Failure(
                        "poll", "The next page is on another host, which gets no credentials."
                    )
                request = first.model_copy(update={"url": url, "query": {}})
            else:
                request = await self._calls.prepare(
                    self._poll.request, self._trigger.token, roots | {"page": page}
                )
        raise Failure("poll", f"The source has more than the limit of {_MOST_PAGES} pages.")

    def _cursor_of(self, item: Json) -> Json:
        return read_path(self._poll.cursor, item=item) if self._is_by_item else None

    def _rank_of(self, item: Json) -> Decimal | None:
        return cursor.rank(self._cursor_of(item))

    async def _handle(self, items: list[Json], answer: dict[str, Json]) -> None:
        inbox = self._inbox
        by_key = {as_text(read_path(self._poll.id, item=item)): item for item in items}
        if "" in by_key:
            del by_key[""]
            reason = f"An item has no {self._poll.id}, so it cannot be told from others."
            await inbox.drop(Dropped("poll", reason))
        async with inbox.backend.db.connection() as sql:
            new = await store.unseen(sql, inbox.stored.id, list(by_key))
        in_order = sorted(
            (key for key in by_key if key in new),
            key=lambda key: self._rank_of(by_key[key]) or 0,
        )
        for key in in_order:
            await self._take(key, by_key[key], answer)

    async def _take(self, key: str, item: Json, answer: dict[str, Json]) -> None:
        """An item is marked as seen in the transaction that accepts its run."""
        inbox, masker = self._inbox, self._calls.actor.masker
        result = pipeline.match(self._trigger, self._provider, item, key, **answer)
        if self._was_there_before(item):
            reason = f'Item {masker.text(key)} was there at the first poll, and "existing" is skip.'
            result = Dropped("poll", reason)
        async with changing(inbox.backend) as change:
            if not await store.mark_seen(change.sql, inbox.stored.id, key):
                return
            if isinstance(result, Dropped):
                await store.log_drops(change.sql, inbox.stored.id, [result])
            else:
                await inbox.start(change, as_input(item), Cause("poll"), None, masker)
                self.started += 1

    def _was_there_before(self, item: Json) -> bool:
        hook = self._inbox.hook
        if hook["polled_at"] or self._poll.existing == "run":
            return False
        return (to_instant(self._cursor_of(item)) or 0) < int(hook["polling_since"].timestamp())
