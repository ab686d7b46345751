import threading

from tests.support.receiver import Reply
from tests.support.steps import code, filter_, for_each, http, loop, set_, where
from tests.support.waiting import until

NUMBERS = [{"n": n} for n in range(6)]


def test_nested_for_each_over_two_by_two_gives_four_results_and_four_keys(api, receiver):
    cell = [http("post", receiver.url), set_("cell", {"at": "{{row.name}}{{item}}"})]
    run = api.run(
        for_each("rows", for_each("cells", *cell, items="{{item.cells}}"), **{"as": "row"}),
        input=[{"name": "a", "cells": [1, 2]}, {"name": "b", "cells": [1, 2]}],
    )
    assert [item["at"] for item in run.output("rows")] == ["a1", "a2", "b1", "b2"]
    assert len({request.headers["Idempotency-Key"] for request in receiver.requests}) == 4
    inside = api.get(f"/v1/runs/{run['id']}/steps", path="rows/1/cells/0")["items"]
    assert (inside[0]["input"], inside[1]["output"]) == ([1], [{"at": "b1"}])


def test_two_chained_for_each_over_nothing_finish(api):
    run = api.run(for_each("one", set_("a")), for_each("two", set_("a")), input=[])
    assert (run["status"], run.output("two"), run.step("one")["warnings"]) == ("FINISHED", [], [])


def test_unresolved_items_run_nothing_and_warn(api):
    run = api.run(for_each("each", set_("a"), items="{{trigger.typo}}"), input={"list": [1]})
    assert run.output("each") == []
    assert 'has no "typo"' in run.step("each")["warnings"][0]


def test_items_that_are_not_a_list_fail_the_step(api):
    run = api.run(for_each("each", set_("a"), items="{{trigger.list}}"), input={"list": "[1]"})
    assert run.step("each")["error"]["message"] == '"items" must be a list, and is a string.'


def test_concurrency_is_bounded_and_order_is_kept(api, receiver):
    gates = [threading.Event() for _ in NUMBERS]
    receiver.routes["/"] = lambda request: gates[request.json].wait(60) and Reply(request.json)
    post = http("post", receiver.url, method="POST", body="{{item.n}}")
    run = api.start(api.automation(for_each("each", post, concurrency=3)), NUMBERS)
    # Item 0 stays in flight, and each of the others makes room for exactly one more.
    for seen, n in enumerate([2, 1, 4], start=3):
        receiver.wait_for("/", seen)
        assert len(receiver.requests) == seen
        gates[n].set()
    for gate in reversed(gates):
        gate.set()
    assert [item["body"] for item in api.finish(run).output("each")] == list(range(6))


def test_a_failed_item_fails_the_step_once_those_in_flight_finish(api, receiver):
    gate = receiver.hold("/0")
    receiver.routes["/1"] = Reply(status=500)
    each = for_each("each", http("get", receiver.url + "/{{item.n}}"), concurrency=2)
    run = api.start(api.automation(each, set_("next")), NUMBERS)
    until(lambda: api.send("GET", f"/v1/runs/{run['id']}/steps", path="each/1").is_success)
    assert api.finish(run, 0).statuses["each"] == "PROCESSING"
    gate.set()
    run = api.finish(run)
    assert run.statuses == {"each": "ERROR", "next": "SKIPPED"}
    assert run.step("each")["error"]["message"].startswith('Item 1 failed in step "get"')
    assert [each["status"] for each in run.step("each")["detail"]["results"]] == [
        "FINISHED",
        "ERROR",
    ]
    assert sorted(receiver.counts()) == ["/0", "/1"]


def test_with_continue_a_failed_item_is_recorded_and_left_out(api):
    divide = code("divide", "return {'q': 6 // (api.items[0]['n'] % 3)}")
    run = api.run(for_each("each", divide, onItemError="continue"), input=NUMBERS)
    step = run.step("each")
    assert (run["status"], step["output"]) == ("FINISHED", [{"q": 6}, {"q": 3}] * 2)
    assert "ZeroDivisionError" in step["detail"]["results"][3]["error"]["message"]
    assert step["warnings"][0].startswith("Left out 2 items.")


def test_a_body_sees_outer_steps_and_its_warnings_reach_the_top(api):
    body = [
        filter_("odd", where("item.n", "in", [1, 3])),
        set_("x", {"rate": "{{steps.rate.output.r}}", "t": "{{item.typo}}"}),
    ]
    run = api.run(
        set_("rate", {"r": 2}), for_each("each", *body, items="{{trigger}}"), input=NUMBERS
    )
    assert run.output("each") == [{"rate": 2}] * 2
    assert run.step("each")["warnings"] == [
        'In step "x": {{item.typo}} is unresolved: item has no "typo".'
    ]


def test_a_loop_pages_through_an_api_by_post_with_a_key_for_each_page(api, receiver):
    pages = {"start": ("b", [1, 2]), "b": ("c", [3]), "c": (None, [4])}
    receiver.routes["/"] = lambda r: Reply(
        dict(zip(("next", "rows"), pages[r.json["cursor"]], strict=True))
    )
    run = api.run(
        loop(
            "pages",
            http(
                "page", receiver.url, method="POST", body={"cursor": "{{loop.previous.body.next}}"}
            ),
            initial={"body": {"next": "start"}},
            until=where("steps.page.output.body.next", "empty"),
            collect=True,
        )
    )
    step = run.step("pages")
    assert [row for page in step["output"] for row in page["body"]["rows"]] == [1, 2, 3, 4]
    assert (step["detail"]["passes"], step["detail"]["capReached"], step["warnings"]) == (
        3,
        False,
        [],
    )
    assert len({request.headers["Idempotency-Key"] for request in receiver.requests}) == 3


def test_reaching_the_cap_is_a_normal_finish_with_a_warning(api):
    add = code("add", "return {'n': api.items[0]['n'] + 1}")
    run = api.run(loop("count", add, until=where("steps.add.output.n", "lt", 0)), input={"n": 0})
    step = run.step("count")
    assert (run["status"], step["output"], step["detail"]["capReached"]) == (
        "FINISHED",
        [{"n": 100}],
        True,
    )
    assert step["warnings"] == ["The loop stopped at its cap of 100 passes."]


def test_loops_nest_and_each_pass_sees_the_steps_of_the_one_before(api):
    inner = loop(
        "inner",
        set_("i", {"i": "{{loop.index}}"}),
        set_("pair", {"outer": "{{steps.o.output.o}}", "before": "{{loop.steps.i.output.i}}"}),
        until=where("loop.index", "eq", 1),
        maxPasses=2,
    )
    run = api.run(
        loop(
            "outer",
            set_("o", {"o": "{{loop.index}}"}),
            inner,
            until=where("loop.index", "eq", 1),
            collect=True,
        )
    )
    assert run.output("outer") == [{"outer": 0, "before": 0}, {"outer": 1, "before": 0}]
    assert not any("cap" in warning for warning in run.step("outer")["warnings"])


def test_a_failed_pass_ends_the_loop(api):
    run = api.run(
        loop("down", code("d", "return {'n': 1 // api.items[0]['n'] - 1}")), input={"n": 1}
    )
    assert run.step("down")["error"]["message"].startswith(
        'Pass 1 failed in step "d": ZeroDivisionError'
    )


def test_thousands_of_items_keep_the_workflow_history_short(stack, api):
    run = api.run(for_each("each", set_("copy", {"n": "{{item}}"})), input=list(range(5000)))
    assert run.output("each") == [{"n": n} for n in range(5000)]
    assert len(stack.history(run).events) < 30


def test_errors_of_items_are_bounded_wherever_they_are_repeated(stack, api):
    each = for_each(
        "each",
        code("bad", "print(api.items)\nraise ValueError('x' * 100_000)"),
        onItemError="continue",
    )
    run = api.run(each, input=list(range(150)))
    assert len(str(run.step("each"))) < 300_000
    assert "each/149/bad: [149]" in stack.cli("logs", f"run/{run['id']}").stdout
