"""The arguments and results of activities. Temporal stores them, so they hold no user data.

Histories of released versions must still decode: a field keeps its name, and a new one needs a
default.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from stepwell.adapters.temporal import Labels
from stepwell.core.fairness import Share
from stepwell.core.graph import Node
from stepwell.core.planner import Outcome

LONGEST_LOCAL_DELAY = timedelta(seconds=5)
"""Up to this delay, a local activity is retried within its worker, which meanwhile cannot stop."""

LONGEST_LANE_WAIT = timedelta(hours=1)
"""After this long in a lane, work is offered to every worker again."""

OVER_SHARE = "OverShare"
"""The type of an activity's failure that asks for it to be moved to the lane in its details."""

INTERNAL_ERROR = "internal_error"
"""The code of a failure that Stepwell did not foresee."""

ExecutionKind = Literal["Run", "Job", "Delivery"]


@dataclass(frozen=True)
class Readiness:
    """Whether a job or a delivery may go ahead."""

    status: str
    waits_for: str | None = None
    seconds: float | None = None
    """How long to sleep before asking again, unless a signal comes sooner."""


@dataclass(frozen=True)
class ExecutionState:
    """A run or a job as its workflow finds it on starting."""

    id: str
    status: str
    labels: Labels
    details: str = ""
    """The Markdown that Temporal's Web UI shows for the workflow."""
    nodes: list[Node] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """The outcomes of the steps that are reused, or that an earlier history has settled."""
    is_queued: bool = False
    """Whether this is a run that has no slot in its bucket yet."""
    turn: Readiness | None = None
    """Whether a job may go ahead. It is None for a run."""
    share: Share | None = None


@dataclass(frozen=True)
class LegRequest:
    run_id: str
    steps: list[str]
    is_last: bool = False
    """The last leg also closes the run, unless one of its steps waits."""
    share: Share | None = None
    """The run's share, which saves reading its row before the leg has a slot."""
    is_heavy: bool = False
    """Whether the leg goes straight to a subprocess."""


@dataclass(frozen=True)
class LegResult:
    outcomes: dict[str, Outcome]
    is_run_closed: bool = False
    """Whether the run was closed before the leg could settle its steps."""
    waiting_step: str | None = None
    seconds: float | None = None
    """How long to sleep before trying the waiting step again, unless a signal comes sooner."""
    run_status: str | None = None
    """The run's final status, if this leg closed it."""
    heavy_step: str | None = None
    """The step that a local activity has left undone, since it proved too heavy to be brief."""


@dataclass(frozen=True)
class CloseRequest:
    id: str
    reason: Literal["settled", "cancelled", "broken"]
    """All steps have settled, the workflow was cancelled, or an activity failed unexpectedly."""
    step: str | None = None
    """The address of the step in which it failed, if it was in one."""


@dataclass(frozen=True)
class Ending:
    """How an execution ended. The error's message may quote user data, so it is left out."""

    status: str
    error_code: str | None = None
    failed_step: str | None = None
    step_statuses: dict[str, str] = field(default_factory=dict)
    """The statuses of those of a run's top-level steps that began."""
    definition: str | None = None
    page: str | None = None
    """The address at which the console shows the execution, with the error's message."""


@dataclass(frozen=True)
class RepairRound:
    """The number of the reconciler's next round, and the seconds until it."""

    number: int = 0
    pause: float = 5
