"""Holding a request back: in place for a moment, and otherwise by giving up the worker."""

import asyncio
from datetime import UTC, datetime, timedelta

from stepwell.core.interpreter.waiting import Waiting

_LONGEST_IN_PLACE = 1.5
_HEAD_START = 0.5
"""A step wakes this much early, since waking takes time. No timer of Temporal's is under 1 s."""


async def hold_back(seconds: float, cause: str) -> None:
    """Sit out a short wait. Raises Waiting for a longer one."""
    if seconds > _LONGEST_IN_PLACE:
        until = datetime.now(UTC) + timedelta(seconds=seconds - _HEAD_START)
        raise Waiting(until, is_timed=True, held_by=cause)
    await asyncio.sleep(seconds)


def seconds_until(moment: datetime | None) -> float:
    return (moment - datetime.now(UTC)).total_seconds() if moment else 0
