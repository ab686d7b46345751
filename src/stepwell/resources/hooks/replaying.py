"""Replays kept drops through the trigger as it is now.

A drop is locked while its runs are accepted, and settled in the same transaction, so it runs once.
Its runs have the keys that a delivery's would, so a provider's own redelivery cannot double them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from stepwell.core.cause import Cause
from stepwell.core.errors import Failure, Unavailable
from stepwell.core.incidents import IncidentCause
from stepwell.core.masking import Masker
from stepwell.core.together import off_the_loop
from stepwell.core.triggers import pipeline
from stepwell.core.triggers.app import AppSource
from stepwell.core.triggers.pipeline import Dropped, Match
from stepwell.core.triggers.provider import Provider
from stepwell.core.variables.syntax import parse_path
from stepwell.resources.change import Change, changing
from stepwell.resources.drops import arrivals, keeping, store
from stepwell.resources.drops.arrivals import Arrival, Delivery, PolledItem, PolledPage
from stepwell.resources.drops.store import DropRow, Entry, Resolution
from stepwell.resources.hooks import store as hooks
from stepwell.resources.hooks.filters import watch_filter
from stepwell.resources.hooks.inbox import Inbox
from stepwell.resources.hooks.receiving import examine_apart, signing_secret, verify
from stepwell.resources.incidents import reporting


@dataclass(frozen=True)
class _Verdict:
    """The trigger's result for each item of one arrival, or its reason to refuse the whole."""

    arrival: Arrival
    results: Sequence[Match | Dropped] = ()
    refusal: Dropped | None = None
    ids: Sequence[str] = ()
    """The provider's ids for the items of a delivery."""


class Replay:
    """One operator's request to replay any number of one automation's drops."""

    def __init__(self, inbox: Inbox, trigger: AppSource, provider: Provider) -> None:
        self._inbox = inbox
        self._trigger = trigger
        self._provider = provider
        self._latest: tuple[UUID, _Verdict] | None = None
        """The last arrival's id and verdict, since drops that share an arrival come in a row."""

    async def run(self, drop: DropRow) -> DropRow | None:
        """Replay a drop. Return it as it is afterwards, or None if it was not there to be run."""
        if not (verdict := await self._verdict_on(drop.arrival_id)):
            return None
        stored = self._inbox.stored
        async with changing(self._inbox.backend) as change:
            locked = await store.find(change.sql, stored.id, drop.id, lock=True)
            if not locked or not locked.arrival_id:
                return None
            if verdict.refusal:
                return await store.record_dropped_again(change.sql, locked, verdict.refusal)
            after = await self._run(change, locked, verdict)
            if locked.shelf == store.Shelf.UNVERIFIED:
                await hooks.forget_signature_failures(change.sql, stored.id)
                causes = IncidentCause.SIGNATURE, IncidentCause.SIGNING_SECRET
                await reporting.resolve(change, stored.id, *causes)
        own = [verdict.results[at] for at in self._positions_of(locked, verdict)]
        await watch_filter(self._inbox, self._trigger, own)
        return after

    def _is_whole(self, drop: DropRow, arrival: Arrival) -> bool:
        """Tell whether the drop stands for all of its arrival's items.

        It also does once the provider splits a delivery differently than when it was dropped.
        """
        is_recounted = isinstance(arrival, Delivery) and arrival.items_path != self._provider.items
        return drop.position is None or is_recounted

    def _positions_of(self, drop: DropRow, verdict: _Verdict) -> Sequence[int]:
        if drop.position is None or self._is_whole(drop, verdict.arrival):
            return range(len(verdict.results))
        return [drop.position]

    async def _run(self, change: Change, drop: DropRow, verdict: _Verdict) -> DropRow:
        arrival, positions = verdict.arrival, self._positions_of(drop, verdict)
        outcomes = {at: await self._start(change, drop, verdict, at) for at in positions}
        run_ids = [each for each in outcomes.values() if isinstance(each, UUID)]
        left = {
            at: each
            for at, each in outcomes.items()
            if isinstance(each, Dropped) and each.stage != "duplicate"
        }
        if left and not self._is_whole(drop, arrival):
            return await store.record_dropped_again(change.sql, drop, left[min(left)])
        if left:  # The delivery as a whole has passed, and those items are drops of their own.
            assert isinstance(arrival, Delivery)
            counted = replace(arrival, items_path=self._provider.items)
            entries = [Entry(each, at, provider_id=verdict.ids[at]) for at, each in left.items()]
            await keeping.record(change, self._inbox.stored, entries, counted)
            await store.record_dropped_again(change.sql, drop, left[min(left)], new_drops=len(left))
        resolution: Resolution = "DUPLICATE" if outcomes and not (run_ids or left) else "REPLAYED"
        return await store.settle(change.sql, drop, resolution, run_ids)

    async def _start(
        self, change: Change, drop: DropRow, verdict: _Verdict, position: int
    ) -> UUID | Dropped:
        inbox, arrival, result = self._inbox, verdict.arrival, verdict.results[position]
        if isinstance(result, Dropped):
            return result
        if isinstance(arrival, Delivery):
            key = result.key or f"kept/{drop.arrival_id}/{position}"
            return await inbox.start_item(change, replace(result, key=key), Cause("app"), Masker())
        # With a mended `id` the item has another, under which a poll may run it too.
        new_id = result.key if result.key != arrival.items[position].id else None
        match = replace(result, key=None)
        return await inbox.start_item(change, match, Cause("poll"), arrival.masker, new_id)

    async def _verdict_on(self, arrival_id: UUID | None) -> _Verdict | None:
        if self._latest and self._latest[0] == arrival_id:
            return self._latest[1]
        backend = self._inbox.backend
        async with backend.db.connection() as sql:
            if not arrival_id or not (kept := await store.arrival(sql, arrival_id)):
                return None
        size = len(kept.sealed)
        try:
            arrival = await off_the_loop(
                lambda: arrivals.unseal(backend.keyring, kept.sealed, kept.key_id, kept.arrived_at),
                size,
            )
        except Failure as failure:
            raise Unavailable(str(failure)) from None
        if isinstance(arrival, PolledPage):
            results = await off_the_loop(
                lambda: [self._match_polled(item) for item in arrival.items], size
            )
            verdict = _Verdict(arrival, [_masked(each, arrival.masker) for each in results])
        else:
            verdict = await self._verdict_on_delivery(arrival)
        self._latest = arrival_id, verdict
        return verdict

    async def _verdict_on_delivery(self, delivery: Delivery) -> _Verdict:
        inbox, trigger, provider = self._inbox, self._trigger, self._provider
        try:
            await verify(*await signing_secret(inbox, trigger, provider), delivery)
            examined = await examine_apart(inbox, trigger, provider, delivery)
            return _Verdict(delivery, examined.results, ids=examined.ids)
        except Failure as failure:
            return _Verdict(delivery, refusal=Dropped("signature", str(failure), is_held=True))
        except Dropped as dropped:
            return _Verdict(delivery, refusal=dropped)

    def _match_polled(self, item: PolledItem) -> Match | Dropped:
        poll = self._trigger.polling(self._provider)
        id_ = (poll and pipeline.id_of_polled(poll, item.value)) or item.id
        if not id_:
            return pipeline.without_id(poll.id if poll else "id")
        # The rest of the answer is not kept, so a name that was read from there stays as it was.
        is_own = all(parse_path(path).root == "item" for path in self._provider.event)
        event = pipeline.event_of(self._provider, item.value) if is_own else item.event
        return pipeline.match(self._trigger, item.value, event, id_)


def _masked(result: Match | Dropped, masker: Masker) -> Match | Dropped:
    return result.masked(masker) if isinstance(result, Dropped) else result
