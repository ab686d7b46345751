"""The keys that say when a schedule fires, and what it does about overlap and lateness."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from stepwell.core.model import Model
from stepwell.core.triggers.cron import Cron, check_cron, check_zone, cron_in


class CronTiming(Model):
    """What a schedule and an automation's schedule trigger share."""

    cron: Annotated[str, AfterValidator(check_cron)]
    """Five fields: minute, hour, day of the month, month, day of the week."""
    timezone: Annotated[str, AfterValidator(check_zone)] = "UTC"
    overlap: Literal["allow", "skip"] = "allow"
    """`skip` starts nothing while the last firing's work is still going."""
    missed: Literal["latest", "all", "none"] = "latest"
    """Which firings run when they are late, as after an outage."""
    paused: bool | None = None
    """A save that changes this pauses or resumes the schedule.

    Other saves leave it as `pause` or `resume` did.
    """

    @property
    def times(self) -> Cron:
        return cron_in(self.cron, self.timezone)
