"""Waves, failures, decisions and joins, on the real stack."""

from hypothesis import given, settings

from tests.support.graphs import expected_statuses, graphs
from tests.support.steps import code, condition, filter_, http, set_, where
from tests.support.waiting import until

APPROVED = condition("approved", where("trigger.ok", "eq", True))


def test_the_join_after_an_if_else_runs_once(api, receiver):
    run = api.run(
        APPROVED,
        set_("yes", after=["approved.true"]),
        set_("no", after=["approved.false"]),
        http("tell", f"{receiver.url}/tell", after=["yes", "no"]),
        input={"ok": False},
    )
    assert run["status"] == "FINISHED"
    assert run.step("yes")["skipReason"] == 'Step "approved" took the branch "false", not "true".'
    assert run.step("tell")["input"] == [{"from": "no"}]
    assert len(receiver.requests) == 1


def test_a_decision_binds_a_step_that_also_follows_something_unrelated(api):
    run = api.run(
        APPROVED,
        set_("fetch", after=["trigger"]),
        set_("pay", after=["approved.true", "fetch"]),
        set_("receipt", after=["pay", "fetch"]),
        set_("note", after=["approved.true", "fetch"], join="any"),
        set_("after-note"),
        input={"ok": False},
    )
    assert [id_ for id_, status in run.statuses.items() if status == "SKIPPED"] == [
        "pay",
        "receipt",
    ]


def test_a_skipped_decision_binds_nothing(api):
    run = api.run(
        filter_("none", where("item.ok", "eq", "never")),
        APPROVED,
        set_("fetch", after=["trigger"]),
        set_("join", after=["approved.true", "fetch"]),
        input={"ok": False},
    )
    assert run.step("approved")["skipReason"] == 'No live parent: "none" passed no items.'
    assert run.step("join")["status"] == "FINISHED"


def test_a_switch_takes_its_first_match_or_the_default(api):
    cases = [
        {"name": name, "where": where("trigger.n", "gt", n)}
        for name, n in [("big", 9), ("some", 0)]
    ]
    name = api.automation(
        {"id": "size", "type": "switch", "cases": cases},
        set_("told", {"branch": "{{steps.size.branch}}"}),
    )
    for n, branch in [(10, "big"), (1, "some"), (0, "default")]:
        run = api.start(name, {"n": n}, wait=60)
        assert run.step("size")["detail"] == {"match": branch}
        assert run.output("told") == [{"branch": branch}]


def test_an_empty_filter_stops_the_flow_but_other_empty_outputs_do_not(api):
    nothing = where("item.n", "gt", 5)
    run = api.run(
        filter_("stops", nothing),
        set_("a"),
        filter_("goes-on", nothing, continueOnEmpty=True, after=[0]),
        code("empty", "return None"),
        set_("b"),
        input=[{"n": 1}, {"n": 2}],
    )
    assert (run.output("stops"), run.step("stops")["detail"]) == ([], {"in": 2, "out": 0})
    assert (run.statuses["a"], run.statuses["b"], run["status"]) == (
        "SKIPPED",
        "FINISHED",
        "FINISHED",
    )


def test_inputs_are_joined_in_after_order_and_ids_default_to_positions(api):
    run = api.run(
        {"type": "set", "values": {"n": 1}},
        {"type": "set", "values": {"n": 2}, "after": [0]},
        {
            "type": "set",
            "values": {"n": "{{item.n}}", "first": "{{steps.1.output.n}}"},
            "perItem": True,
            "after": [2, 1],
        },
    )
    assert run.output("3") == [{"n": 2, "first": 1}, {"n": 1, "first": 1}]


def test_when_one_branch_fails_another_that_is_running_finishes(api, receiver):
    gate = receiver.hold("/slow")
    run = api.start(
        api.automation(
            http("slow", f"{receiver.url}/slow"),
            set_("after-slow"),
            code("bad", "return 1 / 0", after=["trigger"]),
            set_("after-bad"),
            set_("both", after=["after-slow", "after-bad"], join="any"),
        )
    )
    receiver.wait_for("/slow")
    until(lambda: api.finish(run, 0).statuses["bad"] == "ERROR")
    assert api.finish(run, 0)["status"] == "PROCESSING"
    gate.set()
    run = api.finish(run)
    assert (run["status"], run["error"]["code"]) == ("ERROR", "step_failed")
    assert list(run.statuses.values()) == ["FINISHED", "FINISHED", "ERROR", "SKIPPED", "SKIPPED"]
    assert run.step("both")["skipReason"] == 'Step "bad" failed.'


def test_no_step_waits_for_an_unrelated_slow_one(api, receiver):
    gate = receiver.hold("/slow")
    run = api.start(
        api.automation(
            set_("first"),
            http("slow", f"{receiver.url}/slow"),
            code("slow-code", f"api.http.get('{receiver.url}/slow')", after=["first"]),
            http("one", f"{receiver.url}/one", after=["first"]),
            http("two", f"{receiver.url}/two"),
        )
    )
    receiver.wait_for("/slow", 2)
    until(lambda: api.finish(run, 0).statuses["two"] == "FINISHED")
    assert api.finish(run, 0).statuses["slow"] == "PROCESSING"
    gate.set()
    assert api.finish(run)["status"] == "FINISHED"


def as_step(spec):
    after = [".".join(filter(None, edge)) for edge in spec.after]
    fields = {"after": after, "join": "any" if spec.join_any else "all"}
    match spec.behaviour:
        case "pass":
            return set_(spec.id, **fields)
        case "empty":
            return filter_(spec.id, where("item.absent", "exists"), **fields)
        case "fail":
            return code(spec.id, "raise ValueError", **fields)
        case taken:
            return condition(spec.id, where("trigger.yes", "eq", taken == "true"), **fields)


def test_random_graphs_settle_by_the_rules_at_the_top_and_inside_a_body(api):
    @settings(max_examples=30)
    @given(graphs())
    def check(specs):
        steps, expected = [as_step(spec) for spec in specs], expected_statuses(specs)
        run = api.run(*steps, input={"yes": True})
        assert run.statuses == expected
        assert all(step["skipReason"] for step in run["steps"] if step["status"] == "SKIPPED")
        assert run["status"] == ("ERROR" if "ERROR" in expected.values() else "FINISHED")
        nested = api.run({"id": "each", "type": "for_each", "steps": steps}, input={"yes": True})
        inside = api.get(f"/v1/runs/{nested['id']}/steps", path="each/0")["items"]
        assert {step["id"]: step["status"] for step in inside} == expected

    check()
