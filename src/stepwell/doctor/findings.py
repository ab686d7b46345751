"""The finding of a check, and the exceptions by which a check reports a problem."""

from typing import Literal

from stepwell.core.view import View


class Finding(View):
    check: str
    status: Literal["ok", "warning", "fault", "skipped"]
    message: str
    remedy: str | None = None


class Fault(Exception):
    """A check has found something wrong. One that finds nothing wrong returns what it saw."""

    status: Literal["warning", "fault"] = "fault"

    def __init__(self, message: str, remedy: str | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy


class Caution(Fault):
    """Work goes on, but this is probably not what the operator wants."""

    status = "warning"
