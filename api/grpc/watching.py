"""Following one record as it changes, for the Watch methods."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from uuid import UUID

from stepwell.api.grpc.calls import Call, identify
from stepwell.core.access import Principal
from stepwell.db.changes import Changes
from stepwell.resources.backend import Backend
from stepwell.resources.executions.reading import ExecutionView
from stepwell.resources.subscriptions.history import EventView
from stepwell.resources.updates.service import counted_stream

State = ExecutionView | EventView
Reader = Callable[[Backend, Principal, UUID, float], Awaitable[State]]

_PAUSE_SECONDS = 0.1
"""The changes that come within this pause go out as one state."""
_RECHECK_SECONDS = 5
"""A record is read again this often, since nothing announces a due time or an expired key."""


async def states_of(call: Call, read: Reader, id_: UUID) -> AsyncIterator[State]:
    """Yield each state of a record until it ends, checking the caller's rights anew each time."""
    changes, caller, last = call.backend.notifications.changes, call.caller, None
    with counted_stream(call.backend, caller):
        while True:
            position = changes.position
            state = await read(call.backend, caller, id_, 0)
            if state != last:
                yield (last := state)
            if state.status.is_terminal:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(_RECHECK_SECONDS):
                    await _change_to(str(id_), changes, position)
            caller = await identify(call.backend, call.metadata, is_counted=False)


async def _change_to(id_: str, changes: Changes, position: int) -> None:
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        await changes.wait_beyond(position, _RECHECK_SECONDS)
        batch, position = changes.since(position), changes.position
        if batch is None or any(each.id == id_ for each in batch):
            return
