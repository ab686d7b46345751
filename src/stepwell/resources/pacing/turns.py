"""Deciding whether a request may go now under its rate limits, and if not, when to ask again.

Turns are numbered. Under a limit of N requests, a turn is given only once a whole span has passed
since the service saw the request N turns before it. Nothing is reserved ahead, so a waiter who
comes late can never crowd a span. The queue only decides who is next.
"""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self
from uuid import UUID

from stepwell.core.jsonvalue import encode
from stepwell.core.rate_limit import RateLimit
from stepwell.db.database import Sql
from stepwell.resources.pacing import store
from stepwell.resources.pacing.store import Standing

FRESH_SECONDS = 2
"""A turn that has not been used within this time is void."""
TRAVEL_SECONDS = 0.5
"""The longest that a request is taken to need, once written, until the service has counted it."""
_SOON = timedelta(seconds=0.02)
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
    fresh_until: float
    """The time on the monotonic clock by which the request must be written."""


@dataclass(frozen=True)
class Deferred:
    limit: Limit
    seconds: float
    """How long to wait before asking again."""


async def ask(sql: Sql, limits: Sequence[Limit], waiter_id: UUID) -> Granted | Deferred:
    """Take a turn under all the limits or none. Call it in a transaction, with limits by key."""
    for limit in limits:
        await store.lock(sql, limit.key)
    fresh_until = time.monotonic() + FRESH_SECONDS
    standings = {each: await store.standing(sql, each.key, waiter_id) for each in limits}
    waits = {
        limit: seconds
        for limit, standing in standings.items()
        if (seconds := await _seconds_to_wait(sql, limit, standing, waiter_id)) > 0
    }
    if not waits:
        at_the_latest = timedelta(seconds=FRESH_SECONDS + TRAVEL_SECONDS)
        for limit, standing in standings.items():
            number, seen_by = standing.next_number, standing.now + at_the_latest
            await store.take_turn(sql, limit.key, number, waiter_id, seen_by, limit.span)
        return Granted({each.key: standings[each].next_number for each in limits}, fresh_until)
    limit = max(waits, key=waits.__getitem__)
    if (seconds := waits[limit]) > _LONGEST_SINGLE_SLEEP:
        # The turn comes sooner if those ahead are cancelled, or the limit is raised.
        seconds = min(seconds / 2, _LONGEST_SLEEP)
    due_at = standings[limit].now + timedelta(seconds=seconds)
    await store.queue(sql, [each.key for each in waits], waiter_id, due_at)
    spent = time.monotonic() - (fresh_until - FRESH_SECONDS)
    return Deferred(limit, max(seconds - spent, 0))


async def _seconds_to_wait(sql: Sql, limit: Limit, standing: Standing, waiter_id: UUID) -> float:
    """Estimate the wait, leaving out those ahead who will still be asleep when it ends."""
    now, leeway = standing.now, min(limit.span / 2, timedelta(seconds=0.5))
    due = 0
    if standing.ahead:
        due = await store.ahead_by(sql, limit.key, waiter_id, now + leeway)
    moment = await _time_of_turn(sql, limit, standing, due)
    if moment > now and standing.ahead > due:
        at_most = await _time_of_turn(sql, limit, standing, standing.ahead)
        ahead = await store.ahead_by(sql, limit.key, waiter_id, at_most + leeway)
        moment = max(moment, await _time_of_turn(sql, limit, standing, ahead))
    return (moment - now).total_seconds()


async def _time_of_turn(sql: Sql, limit: Limit, standing: Standing, ahead: int) -> datetime:
    """Return the earliest time for a turn that so many others come before."""
    now, (spans, rest) = standing.now, divmod(ahead, limit.rate.requests)
    seen_by = await store.seen_by(sql, limit.key, standing.next_number + rest - limit.rate.requests)
    if seen_by is None:
        free_at = now
    elif seen_by > now:  # That request is on its way, and its time will be known in a moment.
        free_at = now + max(limit.span - timedelta(seconds=TRAVEL_SECONDS), _SOON)
    else:
        free_at = max(seen_by + limit.span, now)
    return free_at + min(spans, timedelta(days=3660) // limit.span) * limit.span
