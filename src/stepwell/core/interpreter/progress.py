"""How far long work has got, for the heartbeats of the activity that does it.

Every operator can read a heartbeat, so progress is made of numbers and of steps' addresses alone.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

Counts = Mapping[str, float | None]

_MOST_REPORTED = 10
"""The most steps that are reported. The outermost begin first, so they are the ones kept."""

_sources: ContextVar[dict[str, Callable[[], Counts]]] = ContextVar("progress")


@contextmanager
def collecting_progress() -> Iterator[Callable[[], dict[str, Counts]]]:
    """Yield a function that reads the progress of the tasks that are started in this block."""
    sources: dict[str, Callable[[], Counts]] = {}
    token = _sources.set(sources)
    try:
        yield lambda: {name: read() for name, read in islice(sources.items(), _MOST_REPORTED)}
    finally:
        _sources.reset(token)


@contextmanager
def reporting_progress(name: str, read: Callable[[], Counts]) -> Iterator[None]:
    """Report progress during this block. `read` is only called for a heartbeat."""
    sources = _sources.get({})
    sources[name] = read
    try:
        yield
    finally:
        sources.pop(name, None)
