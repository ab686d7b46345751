"""Why an execution started, and how long the chain behind it is."""

import re
from dataclasses import dataclass
from uuid import UUID

from stepwell.core import limits
from stepwell.core.errors import Invalid

HEADER = "Stepwell-Cause"
_HEADER_VALUE = re.compile(
    r"(run|job|delivery):([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12});depth=(\d{1,6})"
)


@dataclass(frozen=True)
class Cause:
    type: str
    """Such as `api`, `schedule`, `event` or `job`. docs/api.md lists them."""
    id: UUID | None = None
    depth: int = 0
    """The depth of whatever starts for this cause."""

    def check_depth(self) -> None:
        if self.depth > limits.CAUSE_DEPTH:
            raise Invalid(
                f"This start is at depth {self.depth} of a chain of executions, and the limit is "
                f"{limits.CAUSE_DEPTH}. Look for an automation or job that starts itself."
            )

    def as_header(self) -> str:
        """Outbound requests carry this, so a chain that passes through HTTP is still counted."""
        return f"{self.type}:{self.id};depth={self.depth}"

    @classmethod
    def from_header(cls, value: str | None) -> "Cause":
        if value is None:
            return cls("api")
        if not (match := _HEADER_VALUE.fullmatch(value)):
            raise Invalid(f"The {HEADER} header must look like run:ID;depth=N.")
        return cls(match[1], UUID(match[2]), int(match[3]))
