"""How long to wait before trying again."""

from collections.abc import Iterator

from pydantic import Field

from stepwell.core import limits
from stepwell.core.errors import Problem
from stepwell.core.model import Model


def backoff(failures: int, minimum: float, maximum: float, doublings: int) -> float:
    """Return the delay after this many failures.

    It doubles a few times, and then grows by that last amount.
    """
    steps = failures - 1
    return min(maximum, minimum * 2.0 ** min(steps, doublings) * (1 + max(0, steps - doublings)))


class RetryPolicy(Model):
    enabled: bool = True
    max_attempts: int = Field(3, ge=1, le=1000)
    """The most attempts to make, including the first."""
    min_backoff: float = Field(10, ge=0, le=limits.SCHEDULE_SECONDS)
    max_backoff: float = Field(3600, ge=0, le=limits.SCHEDULE_SECONDS)
    max_doublings: int = Field(3, ge=0, le=32)

    def delay_after(self, attempt: int, excused: int = 0) -> float | None:
        """Return the seconds until the next attempt, or None if no attempt follows this one.

        Attempts that are `excused` lengthen the delay, but do not count towards the most allowed.
        """
        if not self.enabled or attempt - excused >= self.max_attempts:
            return None
        return backoff(attempt, self.min_backoff, self.max_backoff, self.max_doublings)

    def problems(self) -> Iterator[Problem]:
        if self.min_backoff > self.max_backoff:
            message = f'"minBackoff" is more than "maxBackoff", which is {self.max_backoff:g}.'
            yield Problem(("maxBackoff",), message)
