"""Polls and events, which start over in a subprocess if they prove heavy."""

from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from stepwell.core.interpreter.governor import TooHeavy
from stepwell.effects.heavy.governors import EffectGovernor
from stepwell.effects.heavy.subprocess import Subprocess, in_subprocess
from stepwell.effects.services import WorkerServices
from stepwell.resources.backend import Backend

T = TypeVar("T")
Work = Callable[[Backend, WorkerServices, EffectGovernor], Awaitable[T]]


async def governed(backend: Backend, services: WorkerServices, key: Hashable, work: Work[T]) -> T:
    """Do work that can be pickled, and repeated without harm. Raises SubprocessLost."""
    with services.event_loop.governing(key) as governor, suppress(TooHeavy), governor.replayable():
        return await work(backend, services, governor)
    async with services.heavy.triggers.slot(key):
        return await in_subprocess(backend, partial(_start_over, work), governor.exchanges)


async def _start_over(work: Work[T], here: Subprocess) -> T:
    with (governor := here.new_governor()).replayable():
        return await work(here.backend, here.services, governor)
