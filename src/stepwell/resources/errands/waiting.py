"""Waiting for an errand, for a request whose work only a worker can do."""

import asyncio
import time
from uuid import UUID

from stepwell.core.errors import Unavailable
from stepwell.resources.backend import Backend
from stepwell.resources.errands.store import Errand

_PAUSE = 0.1


async def until_done(backend: Backend, kind: Errand, subject: UUID, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        async with backend.db.connection() as sql:
            query = "SELECT 1 FROM errands WHERE kind = $1 AND subject = $2"
            if not await sql.fetchval(query, kind, subject):
                return
        await asyncio.sleep(_PAUSE)
    raise Unavailable(f"No worker finished this within {seconds:g} s. It is done when one can.")
