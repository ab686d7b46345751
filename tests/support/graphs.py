"""Random graphs, and a second, plainer statement of the rules for skipping."""

from dataclasses import dataclass

from hypothesis import strategies as st

BEHAVIOURS = ["pass", "pass", "true", "false", "true", "false", "empty", "fail"]


@dataclass(frozen=True)
class Spec:
    id: str
    behaviour: str
    after: tuple[tuple[str, str | None], ...]
    join_any: bool


@st.composite
def graphs(draw, most=10):
    specs = []
    for index in range(draw(st.integers(1, most))):
        edges = [("trigger", None)]
        for earlier in specs:
            branches = (
                ("true", "false", None) if earlier.behaviour in ("true", "false") else (None,)
            )
            edges += [(earlier.id, branch) for branch in branches]
        after = draw(st.lists(st.sampled_from(edges[::-1]), min_size=1, max_size=3, unique=True))
        join_any = draw(st.integers(0, 4)) == 4
        specs.append(Spec(f"s{index}", draw(st.sampled_from(BEHAVIOURS)), tuple(after), join_any))
    return specs


def expected_statuses(specs):
    """Works forwards from each decision, where the planner works backwards from each step."""
    status = {}

    def reached_from(edges, through=lambda spec: True):
        reached = set()
        for spec in specs:
            if through(spec) and any(edge in edges or edge[0] in reached for edge in spec.after):
                reached.add(spec.id)
        return reached

    def is_live(source, branch):
        if source == "trigger":
            return True
        behaviour = next(spec.behaviour for spec in specs if spec.id == source)
        return status[source] == "FINISHED" and behaviour != "empty" and branch in (None, behaviour)

    def is_bound_by(decision, step):
        not_taken = {(decision.id, "false" if decision.behaviour == "true" else "true")}
        taken = {(decision.id, decision.behaviour), (decision.id, None)}
        lifted = {spec.id for spec in specs if spec.join_any and status.get(spec.id) == "FINISHED"}
        return step.id in reached_from(not_taken, lambda s: s.id not in lifted) - reached_from(
            taken
        )

    for spec in specs:
        failed = {(id_, None) for id_, each in status.items() if each == "ERROR"}
        decisions = [
            s for s in specs if s.behaviour in ("true", "false") and status.get(s.id) == "FINISHED"
        ]
        if (
            spec.id in reached_from(failed)
            or not any(is_live(*edge) for edge in spec.after)
            or (not spec.join_any and any(is_bound_by(each, spec) for each in decisions))
        ):
            status[spec.id] = "SKIPPED"
        else:
            status[spec.id] = "ERROR" if spec.behaviour == "fail" else "FINISHED"
    return status
