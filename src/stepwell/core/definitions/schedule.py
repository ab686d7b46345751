"""The definition of a schedule, which joins a cron timing to a target."""

from typing import Literal

from stepwell.core.access import Kind
from stepwell.core.triggers.targets import Targeted
from stepwell.core.triggers.timing import CronTiming


class Schedule(CronTiming, Targeted):
    """Starts its target at the times of a cron expression."""

    resource_kind = Kind.SCHEDULE

    kind: Literal["Schedule"]
