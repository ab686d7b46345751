"""The shape of a list of steps: what follows what. It holds no user data."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from graphlib import TopologicalSorter

START = "trigger"
"""Where a list of steps begins: the run's trigger or, in a body, the item or pass."""


class Workload(StrEnum):
    """How much a step asks of a worker, which decides the steps that share its activity."""

    INSTANT = "instant"
    """The step is pure and quick: running it twice does no harm, and nothing waits long for it."""
    LIGHT = "light"
    """The step is usually quick, but a user's code decides."""
    EFFECT = "effect"
    """The step reaches outside, or holds steps that may."""
    SANDBOX = "sandbox"
    """The step has an effect that needs a worker with a sandbox."""


@dataclass(frozen=True)
class Edge:
    source: str
    branch: str | None = None

    def __str__(self) -> str:
        return self.source if self.branch is None else f"{self.source}.{self.branch}"


@dataclass(frozen=True)
class Node:
    id: str
    after: tuple[Edge, ...]
    join_any: bool = False
    pace: Workload = Workload.INSTANT
    """The step's workload. Workflow histories hold it under this name, which is therefore fixed."""
    is_brief: bool = False
    """Whether the step has an effect that ends within half a minute."""

    @property
    def parents(self) -> list[str]:
        return [edge.source for edge in self.after if edge.source != START]


class Graph:
    """Steps in dependency order. Building it raises graphlib.CycleError if they form a cycle."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        given = {node.id: node for node in nodes}
        order = TopologicalSorter({node.id: node.parents for node in given.values()})
        self.nodes = {id_: given[id_] for id_ in order.static_order()}
        """The nodes by id, with every step after its parents."""
        self.ancestors: dict[str, set[str]] = {}
        self.children: dict[str, list[Node]] = {id_: [] for id_ in given}
        for node in self.nodes.values():
            self.ancestors[node.id] = set(node.parents).union(
                *(self.ancestors[parent] for parent in node.parents)
            )
            for parent in dict.fromkeys(node.parents):
                self.children[parent].append(node)

    def leads_to(self, decision: str, branch: str | None, step: str) -> bool:
        """Say whether some path from this branch reaches the step.

        A plain edge is on every branch.
        """
        return any(
            child.id == step or child.id in self.ancestors[step]
            for child in self.children[decision]
            if Edge(decision, branch) in child.after or Edge(decision) in child.after
        )
