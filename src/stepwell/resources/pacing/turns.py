"""Deciding whether a request may go now under its rate limits, and if not, when to ask again.

Turns are numbered. Under a limit of N requests, a turn is given only once a whole span has passed
since the service saw the request N turns before it. No turn is kept for a waiter, so one who
comes late can never crowd a span. The queue only decides who is next: it goes round the
shares by their weights, and round the waiters of one share in the order in which they came.
"""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple, Self
from uuid import UUID

from stepwell.core.fairness import Share
from stepwell.core.jsonvalue import encode
from stepwell.core.limits import WAIT_SECONDS
from stepwell.core.rate_limit import RateLimit
from stepwell.db.database import Sql
from stepwell.resources.pacing import store
from stepwell.resources.pacing.store import Standing

FRESH_SECONDS = 2
"""A turn that has not been used within this time is void."""
TRAVEL_SECONDS = 0.5
"""The longest that a request is taken to need, once written, until the service has counted it."""
_SOON_SECONDS = 0.02
_EARLY_SECONDS = 0.1
"""A turn is given this much before it begins, so that asking for it does not lengthen each span."""
_LONGEST_SINGLE_SLEEP = 60
_LONGEST_SLEEP = 3600


@dataclass(frozen=True)
class Limit:
    """A rate limit, and the requests that are counted against it."""

    key: bytes
    rate: RateLimit
    label: str

    @classmethod
    def of(cls, rate: RateLimit, whose: str, *scope: object) -> Self:
        key = hashlib.sha256(encode([str(each) for each in scope])).digest()
        return cls(key, rate, f"the rate limit of {whose} ({rate.in_words})")

    @property
    def span(self) -> timedelta:
        return timedelta(seconds=self.rate.per)


@dataclass(frozen=True)
class Granted:
    numbers: dict[bytes, int]
    begins: float
    fresh_until: float
    """The times on the monotonic clock between which the request must be written."""


@dataclass(frozen=True)
class Deferred:
    limit: Limit
    seconds: float
    """How long to wait before asking again."""


class _Wait(NamedTuple):
    seconds: float
    is_certain: bool
    """Whether nobody is ahead, and it is known when the span in the way began."""

    @property
    def is_nearly_over(self) -> bool:
        return self.seconds <= (_EARLY_SECONDS if self.is_certain else 0)


async def ask(
    sql: Sql, limits: Sequence[Limit], waiter_id: UUID, share: Share
) -> Granted | Deferred:
    """Take a turn under all the limits or none. Call it in a transaction, with limits by key."""
    for limit in limits:
        await store.lock(sql, limit.key)
    # PostgreSQL reads its clock between these two readings of ours, so each errs on the safe side.
    before = time.monotonic()
    standings = {each: await store.standing(sql, each.key, waiter_id, share) for each in limits}
    after = time.monotonic()
    waits = {each: await _wait_under(sql, each, standings[each], waiter_id) for each in limits}
    longest = max(limits, key=lambda each: waits[each].seconds)
    seconds = waits[longest].seconds
    if not (in_the_way := [each for each in limits if not waits[each].is_nearly_over]):
        at_the_latest = timedelta(seconds=FRESH_SECONDS + TRAVEL_SECONDS)
        for limit, standing in standings.items():
            seen_by = standing.now + at_the_latest
            await store.take_turn(sql, limit.key, standing, waiter_id, seen_by, limit.span)
        numbers = {each.key: standings[each].next_number for each in limits}
        return Granted(numbers, after + seconds, before + FRESH_SECONDS)
    if seconds > _LONGEST_SINGLE_SLEEP:
        # The turn comes sooner if those ahead are cancelled, or the limit is raised.
        seconds = min(seconds / 2, _LONGEST_SLEEP)
    due_at = standings[longest].now + timedelta(seconds=seconds)
    places = {each.key: standings[each].place for each in in_the_way}
    await store.queue(sql, places, waiter_id, share, due_at)
    if seconds > _EARLY_SECONDS:
        seconds -= _EARLY_SECONDS
    return Deferred(longest, max(after + seconds - time.monotonic(), 0))


async def _wait_under(sql: Sql, limit: Limit, standing: Standing, waiter_id: UUID) -> _Wait:
    """Estimate the wait, leaving out those ahead who will still be asleep when it ends."""

    async def ahead_after(seconds: float) -> int:
        moment = standing.now + timedelta(seconds=seconds + min(limit.rate.per / 2, 0.5))
        return await store.ahead_by(sql, limit.key, waiter_id, standing.place, moment)

    due = standing.ahead and await ahead_after(0)
    wait = await _wait_behind(sql, limit, standing, due)
    if wait.is_nearly_over or standing.ahead <= due:
        return wait
    at_most = await _wait_behind(sql, limit, standing, standing.ahead)
    return max(wait, await _wait_behind(sql, limit, standing, await ahead_after(at_most.seconds)))


async def _wait_behind(sql: Sql, limit: Limit, standing: Standing, ahead: int) -> _Wait:
    """Return the least wait for a turn that so many others come before."""
    per, (spans, rest) = limit.rate.per, divmod(ahead, limit.rate.requests)
    seen_by = await store.seen_by(sql, limit.key, standing.next_number + rest - limit.rate.requests)
    age = (standing.now - seen_by).total_seconds() if seen_by else per
    # A time ahead means that the request is on its way, and the true one is known in a moment.
    first = max(per - age, 0) if age >= 0 else max(per - TRAVEL_SECONDS, _SOON_SECONDS)
    return _Wait(min(first + spans * per, WAIT_SECONDS), is_certain=age >= 0 and not ahead)
