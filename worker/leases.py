"""Ending the jobs of workers that have gone silent.

Every worker watches for itself. Through Temporal, the task to do so could be handed to the very
worker that is paused, and a bucket would stay shut long past its ttl.
"""

import asyncio

import structlog

from stepwell.core.errors import Unavailable
from stepwell.resources.backend import Backend
from stepwell.resources.repairs import jobs as repairs

log = structlog.get_logger()

_LONGEST_PAUSE = 2.0
"""No lease is shorter than this, so each is seen before it can run out."""
_SHORTEST_PAUSE = 0.1


async def watch_leases(backend: Backend) -> None:
    """End each job whose lease runs out, until this is cancelled."""
    while True:
        lapse = None
        try:
            lapse = await repairs.end_overdue(backend)
        except Unavailable:
            pass
        except Exception:
            log.exception("Overdue jobs could not be ended")
        await asyncio.sleep(
            _LONGEST_PAUSE if lapse is None else min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, lapse))
        )
