"""What workflows and activities say to each other. It is all in Temporal's history: no user data.

Histories of released versions must still decode, so a new field needs a default.
"""

from dataclasses import dataclass, field
from datetime import timedelta

from stepwell.adapters.temporal import Labels
from stepwell.core.graph import Node
from stepwell.core.planner import Outcome

LONGEST_LOCAL_DELAY = timedelta(seconds=5)
"""Up to this, a local activity is tried again within its worker, which then cannot stop."""


@dataclass(frozen=True)
class Turn:
    """Whether a job or a delivery may go ahead."""

    status: str
    waits_for: str | None = None
    seconds: float | None = None
    """When to ask again, if nothing wakes it sooner."""


@dataclass(frozen=True)
class Opened:
    id: str
    status: str
    labels: Labels
    details: str = ""
    """For the Web UI."""
    nodes: list[Node] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """Of the steps that are reused, or that an earlier history has settled."""
    is_queued: bool = False
    """A run that has no slot in its bucket yet."""
    turn: Turn | None = None
    """A job's."""


@dataclass(frozen=True)
class LegRequest:
    run_id: str
    steps: list[str]
    is_last: bool = False
    """Then it closes the run, unless a step waits."""


@dataclass(frozen=True)
class LegResult:
    outcomes: dict[str, Outcome]
    is_run_closed: bool = False
    waiting_step: str | None = None
    seconds: float | None = None
    """When to try that step again, if nothing wakes the run sooner."""
    run_status: str | None = None
    """If it closed the run."""


@dataclass(frozen=True)
class Closing:
    id: str
    reason: str
    """`settled`, `cancelled` or `broken`."""


@dataclass(frozen=True)
class Round:
    """The reconciler's next round, and the seconds until it."""

    number: int = 0
    pause: float = 5
