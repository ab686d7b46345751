"""Breaking off pure work that has had its slice of the processor."""

import signal
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_SECONDS = 0.1
_CHECK_SECONDS = 0.02
_ends: float | None = None


class Overrun(BaseException):
    """The slice is used up. Like KeyboardInterrupt, this passes the work's own handlers."""


def within_slice(work: Callable[[], T]) -> T:
    """Do work that changes nothing, on the main thread. Raises Overrun from the middle of it.

    A signal reaches every loop that Python runs, so no expression or step has to watch the clock.
    """
    global _ends
    _install()
    try:
        _ends = time.thread_time() + _SECONDS
        signal.setitimer(signal.ITIMER_PROF, _SECONDS, _CHECK_SECONDS)
        return work()
    finally:
        _ends = None
        signal.setitimer(signal.ITIMER_PROF, 0)


@cache
def _install() -> None:
    signal.signal(signal.SIGPROF, _check)
    signal.siginterrupt(signal.SIGPROF, False)


def _check(_number: int, _frame: object) -> None:
    """Raise Overrun if it is time. The timer counts other threads too, and so may come early."""
    global _ends
    if _ends is not None and time.thread_time() >= _ends:
        _ends = None
        raise Overrun
