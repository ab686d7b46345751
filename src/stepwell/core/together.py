"""Running coroutines side by side, with none left behind."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

_WORTH_A_THREAD = 32 * 1024


async def together(coroutines: Iterable[Coroutine[Any, Any, object]]) -> None:
    """Wait for all. The first exception stops the rest, and is raised as it is."""
    with first_error():
        async with asyncio.TaskGroup() as group:
            for coroutine in coroutines:
                group.create_task(coroutine)


async def each_of(coroutines: Iterable[Coroutine[Any, Any, object]], at_once: int = 25) -> None:
    """Let every one run to its end, and only then raise the first exception."""
    pending, errors = iter(coroutines), []

    async def work_through() -> None:
        for coroutine in pending:
            try:
                await coroutine
            except Exception as error:
                errors.append(error)

    await together(work_through() for _ in range(at_once))
    if errors:
        raise errors[0]


async def alongside(work: Coroutine[Any, Any, T], *beside: Coroutine[Any, Any, object]) -> T:
    """Return the result of `work`.

    The coroutines `beside` it run as long as it does, and stop it by raising.
    """
    with first_error():
        async with asyncio.TaskGroup() as group:
            others = [group.create_task(coroutine) for coroutine in beside]
            result = await group.create_task(work)
            for task in others:
                task.cancel()
    return result


async def off_the_loop(work: Callable[[], T], size: int) -> T:
    """Do the work, in a thread if its data is large.

    That frees the event loop for Python code, hashing and compression, but not for one long call
    that holds the GIL, as parsing or encoding JSON does. Those need slices or a subprocess.
    """
    return await asyncio.to_thread(work) if size > _WORTH_A_THREAD else work()


@contextmanager
def first_error() -> Iterator[None]:
    """Raise the first exception of a task group by itself, in place of the group."""
    try:
        yield
    except ExceptionGroup as errors:
        error = errors.exceptions[0]
        raise error from error.__cause__


async def to_the_end(
    work: Coroutine[Any, Any, T], may_stop: Callable[[], bool] = lambda: False
) -> T:
    """Await work that a cancellation must wait for, and may break off only while `may_stop`."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        if may_stop():
            task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        raise
