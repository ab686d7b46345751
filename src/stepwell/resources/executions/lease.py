"""Holds a claim on a row for as long as work goes on."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar
from uuid import uuid4

from stepwell.core.errors import ClaimLost, Unavailable
from stepwell.core.fairness import Share, charged_to
from stepwell.core.together import alongside, to_the_end

T = TypeVar("T")

_RENEW_EVERY = 1.0
_RETRY_EVERY = 0.25
_RENEWALS = Share("leases", "high")
"""Renewals have a share of their own, so that none waits for a connection behind a flood."""


class Lease:
    """A claim on a row, which is renewed while work goes on.

    Make it just before claiming, so that its clock runs out before the database's does.
    """

    def __init__(self, seconds: float, renew: Callable[["Lease"], Awaitable[bool]]) -> None:
        self.token = uuid4()
        self.seconds = seconds
        self._renew = renew
        self._good_until = time.monotonic() + seconds

    async def hold(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, and stop it with ClaimLost once the row is no longer this lease's."""
        return await alongside(work, self._keep())

    def ends(self) -> float:
        """Return the time on the monotonic clock at which the lease ends, unless renewed."""
        return self._good_until

    async def confirm(self) -> None:
        """Renew the lease if it has run out, or raise ClaimLost.

        Call it before an effect, since a process that was paused cannot tell in any other way.
        """
        if time.monotonic() >= self._good_until:
            await self._extend()

    async def retry_while_held(self, write: Callable[[], Awaitable[T]]) -> T:
        """Retry a write through a short outage of the database, so that finished work is kept."""
        while True:
            try:
                return await write()
            except Unavailable:
                if time.monotonic() >= self._good_until:
                    raise
                await asyncio.sleep(_RETRY_EVERY)

    async def _keep(self) -> None:
        while True:
            await asyncio.sleep(min(_RENEW_EVERY, self.seconds / 4))
            await self._extend()

    async def _extend(self) -> None:
        await self._extend_within(max(self._good_until - time.monotonic(), _RENEW_EVERY))

    async def _extend_within(self, seconds: float | None) -> None:
        asked_at = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                with charged_to(_RENEWALS):
                    is_held = await self.retry_while_held(lambda: self._renew(self))
        except TimeoutError:
            is_held = False
        if not is_held:
            raise ClaimLost
        self._good_until = asked_at + self.seconds


class LateLease(Lease):
    """A lease whose row is claimed only when it is first confirmed, or due for renewal."""

    def __init__(
        self,
        seconds: float,
        renew: Callable[[Lease], Awaitable[bool]],
        claim: Callable[[Lease], Awaitable[None]],
    ) -> None:
        super().__init__(seconds, renew)
        self.is_claimed = False
        self._claim = claim
        self._claiming = asyncio.Lock()

    async def confirm(self) -> None:
        async with self._claiming:
            if not self.is_claimed:
                # If the end of the work cut this short, nobody would know whether it has landed.
                await to_the_end(self._take())
        await super().confirm()

    async def _take(self) -> None:
        self._good_until = time.monotonic() + self.seconds
        await self._claim(self)
        self.is_claimed = True

    async def _extend(self) -> None:
        await (super()._extend() if self.is_claimed else self.confirm())
