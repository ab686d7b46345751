"""How a run's requests in flight are shared out among its parallel branches.

Branches may be on different workers. Their shares follow from the graph alone, so they need not
ask each other.
"""

from typing import NamedTuple

from stepwell.core import limits
from stepwell.core.graph import Workload
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.body import Body
from stepwell.core.steps.container import ContainerStep, MapStep


class RequestShare(NamedTuple):
    requests: int
    """The most requests that the step may have in flight."""
    has_company: bool
    """Whether another step of the run may be sending requests at the same time."""


def share_of(body: Body, step_id: str) -> RequestShare:
    """Give a top-level step one request, and of the rest a part that goes by its concurrency."""
    ancestors = body.graph.ancestors
    if not (own := _demand_of(body.steps[step_id])):
        return RequestShare(1, has_company=False)
    others = [
        demand
        for id_, step in body.steps.items()
        if id_ != step_id and id_ not in ancestors[step_id] and step_id not in ancestors[id_]
        if (demand := _demand_of(step))
    ]
    rest = max(limits.RUN_REQUESTS - len(others) - 1, 0)
    return RequestShare(1 + rest * own // (own + sum(others)), has_company=bool(others))


def _demand_of(step: BaseStep) -> int:
    """Return the most effects that the step could have under way at once, up to a run's share."""
    if not isinstance(step, ContainerStep):
        return int(step.workload is not Workload.INSTANT)
    at_once = step.plan.concurrency if isinstance(step, MapStep) else 1
    return min(at_once * sum(map(_demand_of, step.steps)), limits.RUN_REQUESTS)
