"""Timeouts that hold even for a step that is stuck in C code, where no timer of its own fires.

A subprocess tells its worker of its deadlines. The worker kills one that stays silent past any of
them, and starts another, in which the overdue tries time out at once.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple

from stepwell.core.interpreter.governor import DueIn


class Try(NamedTuple):
    address: str
    number: int


SecondsLeft = Mapping[Try, float]


class Overdue(Exception):
    """A subprocess was killed, because it was silent well past the deadlines of these tries."""

    def __init__(self, tries: frozenset[Try]) -> None:
        super().__init__()
        self.tries = tries


class Deadlines:
    """The deadlines of the tries that are under way in a subprocess."""

    def __init__(self, overdue: frozenset[Try], check_in: Callable[[], Awaitable[None]]) -> None:
        self._overdue = overdue
        self._check_in = check_in
        self._clocks: dict[Try, DueIn] = {}
        self.reported: SecondsLeft = {}
        """What the worker is known to have been told last."""

    def seconds_left(self) -> SecondsLeft:
        clocks = self._clocks.items()
        return {each: left for each, due_in in clocks if (left := due_in()) is not None}

    async def report_changes(self) -> None:
        """Bring the worker up to date. Call it before work that may not return."""
        if self.seconds_left().keys() != self.reported.keys():
            await self._check_in()

    @asynccontextmanager
    async def watching(self, try_: Try, due_in: DueIn) -> AsyncIterator[None]:
        """Have the worker watch a try. Raises TimeoutError if it is overdue already."""
        if try_ in self._overdue:
            raise TimeoutError
        self._clocks[try_] = due_in
        try:
            await self.report_changes()
            yield
        finally:
            # The end is reported later, so that nothing comes between an effect and its record.
            del self._clocks[try_]
