"""A list of steps, with the ids and edges that its author left out filled in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from stepwell.core.graph import START, Edge, Graph, Node
from stepwell.core.steps.base import START_IDS, BaseStep


def nodes_of(steps: Sequence[BaseStep]) -> list[Node]:
    nodes: list[Node] = []
    for position, step in enumerate(steps, start=1):
        if step.after is None:
            after = [Edge(nodes[-1].id if nodes else START)]
        else:
            references = step.after if isinstance(step.after, list) else [step.after]
            after = [_edge(str(reference)) for reference in references] or [Edge(START)]
        id_ = str(position if step.id is None else step.id)
        nodes.append(Node(id_, tuple(after), step.join == "any", step.workload, step.is_brief))
    by_id = {node.id: step for node, step in zip(nodes, steps, strict=True)}
    return [replace(node, after=tuple(_spelt_out(node.after, by_id))) for node in nodes]


def _spelt_out(edges: Iterable[Edge], steps: Mapping[str, BaseStep]) -> Iterator[Edge]:
    """Give each edge that names no branch the usual branches of its source.

    Such an edge does not carry on after an error, a refusal or a timeout.
    """
    for edge in edges:
        source = steps.get(edge.source)
        if source and edge.branch is None and source.usual_branches != source.branches:
            yield from (Edge(edge.source, branch) for branch in source.usual_branches)
        else:
            yield edge


def _edge(reference: str) -> Edge:
    source, dot, branch = reference.partition(".")
    return Edge(START if source in START_IDS else source, branch if dot else None)


class Body:
    """A list of steps that have passed validation, by id and as a graph."""

    def __init__(self, steps: Sequence[BaseStep]) -> None:
        nodes = nodes_of(steps)
        self.steps = {node.id: step for node, step in zip(nodes, steps, strict=True)}
        self.graph = Graph(nodes)
        self.last = nodes[-1].id
