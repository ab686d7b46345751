"""What every activity needs: heartbeats, and failures that show no user data."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, TypeVar

import structlog
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from stepwell.activities.messages import INTERNAL_ERROR, LONGEST_LOCAL_DELAY, OVER_SHARE
from stepwell.core.errors import ClaimLost, Refusal, Unavailable, noted_step
from stepwell.core.interpreter.progress import collecting_progress
from stepwell.effects.draining import Drain
from stepwell.effects.slots import OverShare

T = TypeVar("T")
log = structlog.get_logger()

_drain: ContextVar[Drain] = ContextVar("drain")
_HEARTBEAT_SECONDS = 1.0
_RETRY_DELAY = timedelta(seconds=1)
_HANDOVER_DELAY = LONGEST_LOCAL_DELAY + _RETRY_DELAY
"""After this long, a local activity is retried through Temporal, and so on another worker."""


async def heartbeating(work: Coroutine[Any, Any, T]) -> T:
    """Do the work, and meanwhile send heartbeats that hold the progress which it reports.

    Temporal cancels an activity whenever it has lost track of it, as after its own restart.
    That is no reason to break off an effect, so the work's lease decides instead.
    """
    with collecting_progress() as read_progress:
        task = asyncio.create_task(work)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task], timeout=_HEARTBEAT_SECONDS)
        if not task.done() and not activity.info().is_local:
            activity.heartbeat(*filter(None, [read_progress()]))
        is_drain_over = time.monotonic() >= _drain.get().ends
        if is_drain_over and not task.cancelling():
            task.cancel()
    if task.cancelled():
        raise ClaimLost
    return task.result()


class Supervision(Interceptor):
    def __init__(self, drain: Drain) -> None:
        self._drain = drain

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        _drain.set(self._drain)  # In the task that runs this one activity.
        return _ScrubbingActivity(next)


class _ScrubbingActivity(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        with structlog.contextvars.bound_contextvars(workflow_id=activity.info().workflow_id):
            try:
                return await super().execute_activity(input)
            except Exception as error:
                failure = _scrubbed(error)
        raise failure  # Outside the handler, or Temporal would record the original as its cause.


def _scrubbed(error: Exception) -> ApplicationError:
    must_hand_over = activity.is_worker_shutdown() and activity.info().is_local
    delay = _HANDOVER_DELAY if must_hand_over else _RETRY_DELAY
    match error:
        case ClaimLost():
            log.info("An activity has let go of work that has ended, or goes on elsewhere")
            return ApplicationError(
                "This work has ended, or another worker holds it.",
                type="ClaimLost",
                next_retry_delay=delay,
                category=ApplicationErrorCategory.BENIGN,
            )
        case OverShare():
            return ApplicationError(
                "Its share of this worker is in use, so it waits in its lane.",
                error.lane,
                type=OVER_SHARE,
                non_retryable=True,
                category=ApplicationErrorCategory.BENIGN,
            )
        case Unavailable():
            log.warning("An activity waits for a service", cause=str(error))
            return ApplicationError(str(error), type="Unavailable", next_retry_delay=delay)
        case Refusal():
            return ApplicationError(str(error), type=error.code, non_retryable=True)
        case _:
            # An unforeseen message may quote a secret, so the log too has only types and frames.
            name, step = type(error).__name__, noted_step(error)
            log.error("An activity failed unexpectedly", error=name, step=step, exc_info=error)
            return ApplicationError(
                f"Internal error ({name}).", step, type=INTERNAL_ERROR, non_retryable=True
            )
