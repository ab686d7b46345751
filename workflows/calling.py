"""The ways in which workflows call activities."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    FailureError,
    TimeoutError,
    TimeoutType,
)

with workflow.unsafe.imports_passed_through():
    from stepwell.activities.messages import LONGEST_LANE_WAIT, LONGEST_LOCAL_DELAY, OVER_SHARE

_HEARTBEAT_TIMEOUT = timedelta(seconds=10)
_QUICK_TIMEOUT = timedelta(seconds=30)
_WORK_TIMEOUT = timedelta(days=30)
"""Work has timeouts of its own, so Temporal's only need to notice a worker that has gone."""
_RETRY = RetryPolicy(maximum_interval=LONGEST_LOCAL_DELAY)


async def execute_quick_activity(name: str, *arguments: Any, result_type: Any) -> Any:
    """Execute a local activity that only reads or changes a few rows."""
    return await workflow.execute_local_activity(
        name,
        args=arguments,
        result_type=result_type,
        start_to_close_timeout=_QUICK_TIMEOUT,
        retry_policy=_RETRY,
        local_retry_threshold=LONGEST_LOCAL_DELAY,
    )


def start_local_activity(name: str, *arguments: Any, **options: Any) -> asyncio.Task[Any]:
    """Start brief work locally. That costs far less, but holds up the workflow until it ends."""
    return workflow.start_local_activity(
        name,
        args=arguments,
        start_to_close_timeout=_WORK_TIMEOUT,
        retry_policy=_RETRY,
        local_retry_threshold=LONGEST_LOCAL_DELAY,
        **options,
    )


def start_heartbeating_activity(name: str, argument: Any, **options: Any) -> asyncio.Task[Any]:
    """Start work that heartbeats, and that is retried until some worker sees it through."""
    return workflow.start_activity(
        name,
        argument,
        start_to_close_timeout=_WORK_TIMEOUT,
        heartbeat_timeout=_HEARTBEAT_TIMEOUT,
        retry_policy=_RETRY,
        **options,
    )


def start_within_share(
    start: Callable[..., asyncio.Task[Any]], name: str, argument: Any, **options: Any
) -> asyncio.Task[Any]:
    """Start users' work, and move it to its share's lane if the worker has no room for it."""

    async def see_through(work: asyncio.Task[Any]) -> Any:
        while True:
            try:
                return await work
            except FailureError as error:
                match error.cause if isinstance(error, ActivityError) else error:
                    case ApplicationError(details=[lane]) as cause if cause.type == OVER_SHARE:
                        waiting = {
                            "task_queue": lane,
                            "schedule_to_start_timeout": LONGEST_LANE_WAIT,
                        }
                        work = start_heartbeating_activity(name, argument, **options | waiting)
                    case TimeoutError(type=TimeoutType.SCHEDULE_TO_START):  # Nobody may poll it.
                        work = start(name, argument, **options)
                    case _:
                        raise

    return asyncio.create_task(see_through(start(name, argument, **options)))
