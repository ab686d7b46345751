from hypothesis import given, settings
from hypothesis import strategies as st

from stepwell.core.graph import Edge, Graph, Node, Workload
from stepwell.core.planner import Outcome, next_legs, skip_reason
from stepwell.core.status import Status
from tests.support.graphs import expected_statuses, graphs


def settle(graph, spec, outcomes):
    if skip_reason(graph, graph.nodes[spec.id], outcomes):
        return Outcome(Status.SKIPPED)
    if spec.behaviour == "fail":
        return Outcome(Status.ERROR)
    branch = spec.behaviour if spec.behaviour in ("true", "false") else None
    return Outcome(Status.FINISHED, branch, is_live=spec.behaviour != "empty")


@settings(max_examples=600)
@given(graphs(), st.data())
def test_any_graph_settles_by_the_rules_in_any_order_and_nothing_waits_needlessly(specs, data):
    by_id = {spec.id: spec for spec in specs}
    graph = Graph(
        Node(
            s.id,
            tuple(Edge(*edge) for edge in s.after),
            s.join_any,
            data.draw(st.sampled_from(Workload)),
        )
        for s in specs
    )
    outcomes, running = {}, []
    while len(outcomes) < len(specs):
        running += next_legs(graph, outcomes, {step for leg in running for step in leg.steps})
        for leg in running:
            assert_nothing_waits_needlessly(graph, leg)
        leg = running.pop(data.draw(st.integers(0, len(running) - 1)))
        for step in leg.steps:
            assert step not in outcomes
            outcomes[step] = settle(graph, by_id[step], outcomes)
    assert {id_: outcome.status for id_, outcome in outcomes.items()} == expected_statuses(specs)


def assert_nothing_waits_needlessly(graph, leg):
    steps = list(leg.steps)
    assert (
        sum(workload in (Workload.EFFECT, Workload.SANDBOX) for workload in leg.steps.values()) <= 1
    )
    services = [
        child.id for step in steps for child in graph.children[step] if child.id not in steps
    ]
    for position, step in enumerate(steps):
        if leg.steps[step] is not Workload.INSTANT:
            assert all(step in graph.ancestors[other] for other in steps[position + 1 :] + services)


def test_quick_steps_ride_along_with_the_effect_between_them():
    paces = [Workload.INSTANT, Workload.LIGHT, Workload.EFFECT, Workload.INSTANT, Workload.EFFECT]
    graph = Graph(
        Node(str(i + 1), (Edge(str(i) if i else "trigger"),), pace=p) for i, p in enumerate(paces)
    )
    assert [list(leg.steps) for leg in next_legs(graph, {}, ())] == [["1", "2", "3", "4"]]
