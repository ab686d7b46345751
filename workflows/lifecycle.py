"""What workflows have in common."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypedDict

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import LONGEST_LOCAL_DELAY, Closing, Opened
    from stepwell.adapters.temporal import WAKE
    from stepwell.core.status import Status

HEARTBEAT_TIMEOUT = timedelta(seconds=10)
UNHURRIED = timedelta(days=30)
"""Work has timeouts of its own. Temporal's only need to notice a worker that has gone."""
RETRY = RetryPolicy(maximum_interval=LONGEST_LOCAL_DELAY)


class Ending(TypedDict):
    id: str
    status: str


async def bookkeeping(name: str, *arguments: Any, result_type: type) -> Any:
    return await workflow.execute_local_activity(
        name,
        args=arguments,
        result_type=result_type,
        start_to_close_timeout=timedelta(seconds=30),
        retry_policy=RETRY,
        local_retry_threshold=LONGEST_LOCAL_DELAY,
    )


def local_activity(name: str, argument: Any, **options: Any) -> asyncio.Task[Any]:
    """A local one. It costs far less, but holds up its whole workflow until it ends."""
    return workflow.start_local_activity(
        name,
        argument,
        start_to_close_timeout=UNHURRIED,
        retry_policy=RETRY,
        local_retry_threshold=LONGEST_LOCAL_DELAY,
        **options,
    )


def heartbeating_activity(name: str, argument: Any, **options: Any) -> asyncio.Task[Any]:
    """One that heartbeats, and is tried again until a worker sees it through."""
    return workflow.start_activity(
        name,
        argument,
        start_to_close_timeout=UNHURRIED,
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=RETRY,
        **options,
    )


class Wakeable:
    """A workflow that sleeps until a time, or until it is told that its row has changed."""

    def __init__(self) -> None:
        self.wakes = 0
        """Note it just before reading the row, and give that to `rest`."""
        self._last_wakes: dict[str, int] = {}

    @workflow.signal(name=WAKE)
    def wake(self, about: str = "") -> None:
        """About one step, or about everything."""
        self._last_wakes[about] = self.wakes = self.wakes + 1

    async def rest(
        self, wakes_seen: int, seconds: float | None, reason: str, about: str = ""
    ) -> None:
        def is_woken() -> bool:
            return any(self._last_wakes.get(each, 0) > wakes_seen for each in ("", about))

        if seconds is None or seconds > 0:
            with suppress(TimeoutError):
                await workflow.wait_condition(is_woken, timeout=seconds, timeout_summary=reason)


async def execution(
    noun: str, arguments: Sequence[Any], work: Callable[[Opened], Awaitable[str]]
) -> Ending:
    """Open the row, and do the work."""
    opened = await _open(noun, json.dumps(arguments, default=repr))
    if Status(opened.status).is_terminal:  # It was cancelled early, or this is a reset.
        return {"id": opened.id, "status": opened.status}
    return await close_if_interrupted(noun, opened.id, work(opened))


async def close_if_interrupted(noun: str, id_: str, work: Awaitable[str]) -> Ending:
    """See that the row is closed however the work ends."""
    try:
        return {"id": id_, "status": await work}
    except (asyncio.CancelledError, ActivityError) as error:
        closing = Closing(id_, "cancelled" if is_cancelled_exception(error) else "broken")
        await asyncio.shield(bookkeeping(f"Close{noun}", closing, result_type=str))
        raise


async def _open(noun: str, arguments: str) -> Opened:
    """The arguments go on as text, because Temporal's converter would sort their keys."""
    info = workflow.info()
    try:
        opened: Opened = await bookkeeping(
            f"Open{noun}", arguments, info.first_execution_run_id, result_type=Opened
        )
    except ActivityError as error:
        # A caller's mistake is the workflow's own message, not one level down.
        raise error.cause if isinstance(error.cause, ApplicationError) else error from None
    if opened.labels.origin == "temporal":
        workflow.upsert_search_attributes(
            [pair.key.value_set(pair.value) for pair in opened.labels.pairs()]
        )
    workflow.set_current_details(opened.details)
    return opened
