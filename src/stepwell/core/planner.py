"""What runs next and what is skipped.

Workflows call this, so a change to its answers needs `workflow.patched`.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from stepwell.core.graph import START, Edge, Graph, Node, Workload
from stepwell.core.status import Status


@dataclass(frozen=True)
class Outcome:
    """As much of a settled step as planning needs."""

    status: Status
    branch: str | None = None
    is_live: bool = False
    """Whether the step feeds the steps after it."""

    @property
    def stops_the_rest(self) -> bool:
        """Whether the step failed, and its `onError` does not hand the error on."""
        return self.status is Status.ERROR and not self.is_live


Outcomes = Mapping[str, Outcome]


def live_parents(node: Node, outcomes: Outcomes) -> list[str]:
    """Return the parents whose output is this step's input, in `after` order."""
    return list(dict.fromkeys(edge.source for edge in node.after if _is_live(edge, outcomes)))


def _is_live(edge: Edge, outcomes: Outcomes) -> bool:
    if edge.source == START:
        return True
    outcome = outcomes[edge.source]
    return outcome.is_live and edge.branch in (None, outcome.branch)


def skip_reason(graph: Graph, node: Node, outcomes: Outcomes) -> str | None:
    """Say why a step whose parents have settled does not run, or return None if it does."""
    failed = [id_ for id_ in graph.ancestors[node.id] if outcomes[id_].stops_the_rest]
    if failed:
        return f'Step "{min(failed)}" failed.'
    is_reached = bool(live_parents(node, outcomes))
    if is_reached and node.join_any:
        return None
    for edge in _branches_not_taken(graph, node, outcomes):
        taken = outcomes[edge.source].branch
        if not graph.leads_to(edge.source, taken, node.id):
            return f'Step "{edge.source}" took the branch "{taken}", not "{edge.branch}".'
    if is_reached:
        return None
    return f"No live parent: {'; '.join(_why_dead(edge, outcomes) for edge in node.after[:5])}."


def _branches_not_taken(graph: Graph, node: Node, outcomes: Outcomes) -> Iterator[Edge]:
    """Yield the branches that were not taken and lead to the node, directly or by skipped steps.

    The search ends at a step that ran, since no earlier branch holds back what follows it.
    """
    edges, seen = list(node.after), {START}
    for edge in edges:
        if edge.source in seen:
            continue
        outcome = outcomes[edge.source]
        if outcome.status is Status.SKIPPED:
            seen.add(edge.source)
            edges.extend(graph.nodes[edge.source].after)
        elif edge.branch not in (None, outcome.branch):
            yield edge


def _why_dead(edge: Edge, outcomes: Outcomes) -> str:
    outcome = outcomes[edge.source]
    if outcome.status is Status.SKIPPED:
        return f'"{edge.source}" was skipped'
    if outcome.is_live:
        return f'"{edge.source}" took the branch "{outcome.branch}"'
    return f'"{edge.source}" passed no items'


class Leg:
    """Steps that one activity settles in order, with at most one effect among them.

    Sharing an activity saves a round trip through Temporal for each step. A step joins only
    if that makes neither it nor any other step wait for an unrelated slow one.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.steps: dict[str, Workload] = {}
        self.effect: str | None = None
        self._slow: set[str] = set()

    @property
    def is_brief(self) -> bool:
        return self.effect is None or self._graph.nodes[self.effect].is_brief

    def add(self, node: Node, workload: Workload) -> None:
        self.steps[node.id] = workload
        if workload is not Workload.INSTANT:
            self._slow.add(node.id)
        if workload in (Workload.EFFECT, Workload.SANDBOX):
            self.effect = node.id

    def admits(self, node: Node, workload: Workload) -> bool:
        ancestors = self._graph.ancestors
        if not self._slow <= ancestors[node.id]:
            return False
        if workload is Workload.INSTANT:
            return True
        if self.effect and workload is not Workload.LIGHT:
            return False
        # The workflow hears of these steps only when the leg ends, so whatever waits for them
        # must have to wait for this one anyway.
        return all(
            child is node or child.id in self.steps or node.id in ancestors[child.id]
            for step in self.steps
            for child in self._graph.children[step]
        )


def next_legs(graph: Graph, outcomes: Outcomes, running: Collection[str]) -> list[Leg]:
    """Return a leg for each step that can start now, with the steps that can ride along."""
    waiting = {
        id_: node for id_, node in graph.nodes.items() if id_ not in outcomes and id_ not in running
    }
    workloads = _workloads(graph, waiting, outcomes)
    legs = []
    for first in list(waiting.values()):
        if first.id not in waiting or not all(parent in outcomes for parent in first.parents):
            continue
        leg = Leg(graph)
        leg.add(waiting.pop(first.id), workloads[first.id])
        for node in list(waiting.values()):
            if leg.admits(node, workloads[node.id]) and all(
                parent in outcomes or parent in leg.steps for parent in node.parents
            ):
                leg.add(waiting.pop(node.id), workloads[node.id])
        legs.append(leg)
    return legs


def _workloads(
    graph: Graph, waiting: Mapping[str, Node], outcomes: Outcomes
) -> dict[str, Workload]:
    """Return each waiting step's workload. One that is certain to be skipped takes no time."""
    foreseen = dict(outcomes)
    for node in waiting.values():
        is_decided = all(parent in foreseen for parent in node.parents)
        if is_decided and skip_reason(graph, node, foreseen):
            foreseen[node.id] = Outcome(Status.SKIPPED)
    return {
        id_: Workload.INSTANT if id_ in foreseen else node.pace for id_, node in waiting.items()
    }
