"""How the interpreter shares its process's time and memory with other work."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import TypeVar

from stepwell.core.interpreter.records import StepRecord
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.together import off_the_loop

T = TypeVar("T")
DueIn = Callable[[], float | None]
"""Gives the seconds that a timeout has left, or None while its clock stands still."""


class TooHeavy(Waiting):
    """The work costs too much for this process, and must go on in one of its own."""


class Governor:
    """The governor of work that has its process to itself, as in `stepwell test`.

    A worker's governors make work wait, or raise Waiting so that it goes on elsewhere.
    """

    claims_pure_steps = False
    """Whether pure steps are claimed too, so that it is counted when one ends its process."""

    async def before_step(self, address: str) -> None:
        """Give other work a turn if one is due. Raises Waiting if the step must not begin here."""

    def check(self, size: int) -> None:
        """Raise TooHeavy if this many bytes are too many to work on here."""

    async def compute(self, work: Callable[[], T], size: int = 0) -> T:
        """Do pure work on data of this size. Raises TooHeavy, perhaps part of the way through."""
        return await off_the_loop(work, size)

    def timing(self, record: StepRecord, due_in: DueIn) -> AbstractAsyncContextManager[None]:
        """Watch a try that has a timeout. Raises TimeoutError if it is known to have passed it."""
        return nullcontext()

    def holding(self) -> AbstractContextManager[None]:
        """Count the bytes that an item or a pass takes, until the block ends."""
        return nullcontext()

    async def make_room(self, size: int) -> None:
        """Wait until this many more bytes may be decoded. Raises TooHeavy."""

    def hold(self, size: int) -> None:
        """Count bytes that are in memory already."""

    def has_answers(self, address: str) -> bool:
        """Tell whether answers are kept for this step or one inside it, to be taken up again."""
        return False
