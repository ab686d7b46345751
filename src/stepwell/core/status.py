"""The states of jobs, runs and steps."""

from enum import StrEnum


class Status(StrEnum):
    SCHEDULED = "SCHEDULED"
    PENDING = "PENDING"
    PROCESSING = "PROCESSING"
    WAITING = "WAITING"
    FINISHED = "FINISHED"
    ERROR = "ERROR"
    CANCELLED = "CANCELLED"
    EXPIRED = "EXPIRED"
    SKIPPED = "SKIPPED"

    @property
    def is_terminal(self) -> bool:
        return self not in _OPEN


_OPEN = (Status.SCHEDULED, Status.PENDING, Status.PROCESSING, Status.WAITING)
