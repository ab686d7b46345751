"""A worker that has been told to stop finishes what is in flight, and begins nothing more."""

import math
import time
from datetime import UTC, datetime, timedelta

from stepwell.core.interpreter.waiting import Waiting


class Drain:
    def __init__(self) -> None:
        self.ends = math.inf
        """The time on the monotonic clock at which work still in flight is broken off."""

    @property
    def has_begun(self) -> bool:
        return self.ends < math.inf

    def begin(self, seconds: float) -> None:
        self.ends = time.monotonic() + seconds

    def hand_over_if_begun(self) -> None:
        """Raise Waiting if the worker is stopping, so that another goes on from here.

        Call this between effects.
        """
        if self.has_begun:
            raise Waiting(datetime.now(UTC) + timedelta(seconds=1))
