"""Checking how steps fit together: ids, edges, cycles, joins and the scope of variables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError
from itertools import chain

from stepwell.core import limits
from stepwell.core.access import Kind
from stepwell.core.definitions.scope import Scope
from stepwell.core.errors import Location, Problem
from stepwell.core.graph import START, Edge, Graph, Node
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import either, suggest
from stepwell.core.steps import Step
from stepwell.core.steps.base import ERROR, START_IDS, BaseStep, EffectStep
from stepwell.core.steps.body import nodes_of
from stepwell.core.steps.container import ContainerStep, MapStep, walk
from stepwell.core.variables.syntax import Mention, mentions_in


def step_problems(steps: list[Step]) -> Iterator[Problem]:
    everything = list(walk(steps))
    edges = sum(len(node.after) for node in nodes_of(everything))
    for noun, number, limit in (
        ("steps", len(everything), limits.STEPS),
        ("connections between steps", edges, limits.CONNECTIONS),
    ):
        if number > limit:
            message = f"there are {number} {noun}, and the limit is {limit}. Split the automation."
            yield Problem(("steps",), message)
            return
    known = frozenset(str(step.id) for step in everything if step.id is not None)
    yield from _BodyCheck(steps, ("steps",), Scope(known=known)).problems()


class _BodyCheck:
    def __init__(self, steps: Sequence[BaseStep], location: Location, outer: Scope) -> None:
        self._location = location
        self._outer = outer
        self._nodes = nodes_of(steps)
        self._steps = steps
        self.by_id = {node.id: step for node, step in zip(self._nodes, steps, strict=True)}
        self._index = {node.id: index for index, node in enumerate(self._nodes)}

    def problems(self) -> Iterator[Problem]:
        yield from self._ids()
        yield from self._edges()
        graph, cycles = self._graph()
        yield from cycles
        for index, (node, step) in enumerate(zip(self._nodes, self._steps, strict=True)):
            # Inside a cycle, what is upstream has no answer.
            upstream = self.by_id if cycles else graph.ancestors[node.id]
            scope = self._outer.seeing({id_: self.by_id[id_] for id_ in upstream}, self.by_id)
            at = (*self._location, index)
            own = chain(step.problems(), _policy_problems(step, node.id, graph))
            yield from (problem.under(*at) for problem in own)
            yield from _variable_problems(step.mentions(), at, scope)
            yield from _variable_problems(step.item_mentions(), at, scope.naming("item"))
            yield from (problem.under(*at) for problem in _futile_reads(step, node, scope))
            if isinstance(step, ContainerStep):
                yield from _container_problems(step, at, scope)
            if not cycles and (warning := self._partial_join(graph, graph.nodes[node.id])):
                yield Problem((*at, "after"), warning, is_warning=True)

    def _ids(self) -> Iterator[Problem]:
        seen = set()
        for index, (node, step) in enumerate(zip(self._nodes, self._steps, strict=True)):
            at = (*self._location, index, "id")
            # Two positions may be the same. A position and an id that was chosen may not.
            is_named = step.id is not None or node.id in self._outer.known
            if node.id in START_IDS:
                yield Problem(at, f'"{node.id}" is the id of the trigger. Pick another.')
            elif node.id in seen or (is_named and node.id in self._outer.enclosing):
                yield Problem(at, f'duplicate step id "{node.id}". Give each step its own.')
            seen.add(node.id)

    def _edges(self) -> Iterator[Problem]:
        for index, node in enumerate(self._nodes):
            for position, edge in enumerate(node.after):
                if mistake := self._edge_mistake(edge):
                    at = (*self._location, index, "after", position)
                    yield Problem(at, f'step "{node.id}" follows "{edge}", {mistake}')

    def _edge_mistake(self, edge: Edge) -> str | None:
        source = self.by_id.get(edge.source)
        if source is None and edge.source != START:
            if edge.source in self._outer.known:
                return "which is in another list of steps. A step follows only its siblings."
            return f"which does not exist.{suggest(edge.source, self.by_id)}"
        branches = source.branches if source else ()
        if edge.branch is None or (source and source.has_branch(edge.branch)):
            return None
        if not branches:
            return f'but "{edge.source}" has no branches. Write "{edge.source}" alone.'
        return f'but "{edge.source}" has no branch "{edge.branch}".{suggest(edge.branch, branches)}'

    def _graph(self) -> tuple[Graph, list[Problem]]:
        """Return the graph without its broken edges, so that the remaining checks can run."""
        nodes = {
            node.id: replace(node, after=tuple(e for e in node.after if not self._edge_mistake(e)))
            for node in self._nodes
        }
        for node in self._nodes:
            if len(nodes[node.id].after) < len(node.after):
                # Guess the usual place, or each variable of the step would be a mistake too.
                above = self._nodes[: self._index[node.id]][-1:]
                guess = [Edge(each.id) for each in above if node.id not in each.parents]
                nodes[node.id] = replace(node, after=(*nodes[node.id].after, *guess))
        cycles: list[Problem] = []
        has_duplicates = len(nodes) < len(self._nodes)
        while True:
            try:
                return Graph(nodes.values()), cycles
            except CycleError as error:
                cycle: list[str] = error.args[1]
                first = min(cycle, key=self._index.__getitem__)
                nodes[first] = replace(nodes[first], after=())
                if not has_duplicates:
                    message = (
                        f"the steps form a cycle: {' → '.join(cycle)}. "
                        'Remove one "after", or repeat steps with a loop step.'
                    )
                    cycles.append(Problem((*self._location, self._index[first], "after"), message))

    def _partial_join(self, graph: Graph, node: Node) -> str | None:
        if node.join_any or len({edge.source for edge in node.after}) < 2:
            return None
        for decision in sorted(graph.ancestors[node.id], key=self._index.__getitem__):
            branches = self.by_id[decision].branches
            by_parent = {_branches_to(graph, decision, branches, edge) for edge in node.after}
            usual = self.by_id[decision].usual_branches
            missing = [each for each in usual if not any(each in some for some in by_parent)]
            # Parents that all lie on the same branches are a fork within them, not a join of them.
            if missing and len(by_parent) > 1:
                return (
                    f'step "{node.id}" is skipped when "{decision}" takes {either(missing)}, '
                    'whatever its other parents do. Add "join: any" if one live parent is enough.'
                )
        return None


def _policy_problems(step: BaseStep, id_: str, graph: Graph) -> Iterator[Problem]:
    """Yield the mistakes in `retry`, `onInterrupt` and `onError`."""
    if step.retry:
        yield from (problem.under("retry") for problem in step.retry.problems())
    for key, is_set in (("retry", step.retry), ("onInterrupt", step.on_interrupt == "fail")):
        if is_set and isinstance(step, ContainerStep):
            yield Problem((key,), f'put "{key}" on the steps inside this one.')
        elif is_set and not isinstance(step, EffectStep):
            message = f'"{key}" changes nothing, since a {step.type} step has no outside effect.'
            yield Problem((key,), message, is_warning=True)
    if step.on_error == "continue" and step.choices:
        yield Problem(("onError",), 'a step that failed has chosen no branch. Use "branch".')
    is_followed = any(Edge(id_, ERROR) in child.after for child in graph.children[id_])
    if step.on_error == "branch" and not is_followed:
        message = f'no step follows "{id_}.error", so an error here would pass unnoticed.'
        yield Problem(("onError",), message, is_warning=True)


def _branches_to(
    graph: Graph, decision: str, branches: Sequence[str], edge: Edge
) -> frozenset[str]:
    if edge.source == decision:
        return frozenset(branches if edge.branch is None else [edge.branch])
    if edge.source == START or decision not in graph.ancestors[edge.source]:
        return frozenset()
    return frozenset(each for each in branches if graph.leads_to(decision, each, edge.source))


def _container_problems(step: ContainerStep, at: Location, scope: Scope) -> Iterator[Problem]:
    if scope.depth >= limits.BODY_NESTING:
        yield Problem(at, f"loops nest deeper than the limit of {limits.BODY_NESTING}.")
        return
    agents = (name for each in walk(step.steps) for name in each.referenced(Kind.AGENT))
    if step.bars_agents and (agent := next(agents, None)):
        yield Problem(at, f'{step.bars_agents}, and this holds one that asks "{agent}".')
    body: Mapping[str, BaseStep] = dict(
        zip((node.id for node in nodes_of(step.steps)), step.steps, strict=True)
    )
    inside = scope.entering(step.names, body)
    yield from _BodyCheck(step.steps, (*at, "steps"), inside).problems()
    yield from _variable_problems(step.closing_mentions(), at, inside.seeing(body, body))


def _variable_problems(
    mentions: Iterable[Mention], at: Location, scope: Scope
) -> Iterator[Problem]:
    for mention in mentions:
        try:
            mistakes = [scope.mistake_in(path) for path in mention.paths()]
        except ValueError as error:
            mistakes = [str(error)]
        yield from (Problem((*at, *mention.location), each) for each in mistakes if each)


def _futile_reads(step: BaseStep, node: Node, scope: Scope) -> Iterator[Problem]:
    """Warn where a step reads, or goes through, the output of one that never gives an item."""
    reads: list[tuple[Location, str]] = []
    for mention in (*step.mentions(), *step.item_mentions()):
        with suppress(ValueError):  # That is an error already.
            reads += [
                (mention.location, str(path.segments[0]))
                for path in mention.paths()
                if path.root == "steps" and path.segments[1:2] == ("output",)
            ]
    if any(step.item_mentions()) or (isinstance(step, MapStep) and step.plan.items is None):
        reads += [((), edge.source) for edge in node.after if edge.branch != ERROR]
    for location, id_ in reads:
        if (source := scope.upstream.get(id_)) and source.why_no_output:
            message = (
                f'step "{id_}" {source.why_no_output}, so step "{node.id}" gets no items from it. '
                "Remove that if the items are wanted."
            )
            yield Problem(location, message, is_warning=True)


def response_problems(response: Json, steps: list[Step]) -> Iterator[Problem]:
    """Check a webhook's response, which sees every top-level step and may read no secret."""
    top = dict(zip((node.id for node in nodes_of(steps)), steps, strict=True))
    known = frozenset(str(step.id) for step in walk(steps) if step.id is not None)
    scope = Scope(known, roots=frozenset({"trigger", "steps", "run"})).seeing(top, top)
    return _variable_problems(mentions_in(response), ("trigger", "response"), scope)
