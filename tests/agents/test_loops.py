"""AI steps inside loops, and the backlog."""

import threading

import pytest

from tests.support.api import unique
from tests.support.model import CREDITS, Model, ask, prompt_in, says
from tests.support.receiver import Reply
from tests.support.steps import call, for_each, http, loop, set_, wait
from tests.support.waiting import until


def mistake(api, *steps):
    return api.try_apply({"kind": "Automation", "name": unique("flow"), "steps": steps}).json()[
        "detail"
    ]


def test_what_has_no_bound_holds_no_ai_step_at_any_depth(api, receiver):
    step = ask("ask", Model(receiver).agent(api))
    capped = for_each("inner", step, maxItems=2)
    called = call("call", api.automation(call("deeper", api.automation(step))))
    for inside in (capped, called):
        assert "a loop cannot hold an AI step" in mistake(api, loop("outer", inside))
        assert 'must set "maxItems"' in mistake(api, for_each("outer", inside))


def test_an_automation_that_gains_an_agent_later_is_stopped_in_a_loop(api, receiver):
    model, leaf = Model(receiver, says("ok")), api.automation(set_("a"))
    name = api.automation(loop("again", call("middle", api.automation(call("leaf", leaf)))))
    api.automation(ask("ask", model.agent(api)), name=leaf)
    assert "a loop cannot hold an AI step" in api.start(name, wait=60)["error"]["message"]
    assert (model.requests, api.start(leaf, wait=60)["status"]) == ([], "FINISHED")


def backlog(api, name):
    return [each["item"] for each in api.get(f"/v1/automations/{name}/backlog")["items"]]


def posts(receiver):
    return [int(request.path[1:]) for request in receiver.requests]


@pytest.fixture
def posting(receiver):
    return http("post", receiver.url + "/{{item}}")


def test_items_beyond_the_cap_go_first_in_the_next_run_and_can_be_cleared(stack, api, receiver):
    model = Model(receiver, lambda request: says(prompt_in(request)))
    name = api.automation(for_each("each", ask("ask", model.agent(api)), maxItems=2))
    runs = [api.start(name, items, wait=60) for items in ([1, 2, 3, 4, 5], [6], [7, 8])]
    assert [[item["text"] for item in run.output("each")] for run in runs] == [
        ["1", "2"],
        ["3", "4"],
        ["5", "6"],
    ]
    assert [(run["credits"], run.step("each")["detail"]["backlog"]) for run in runs] == [
        (2 * CREDITS, n) for n in (3, 2, 2)
    ]
    assert backlog(api, name) == [7, 8]
    assert stack.cli("backlog", f"automation/{name}", "--clear").stdout == "2 items cleared.\n"
    assert api.start(name, [], wait=60).output("each") == []


def test_runs_at_once_lose_no_item_and_do_none_twice(api, receiver, posting):
    name = api.automation(for_each("each", wait("pause", seconds=0.05), posting, maxItems=3))
    for run in [api.start(name, list(range(n, n + 5))) for n in range(0, 30, 5)]:
        api.finish(run)
    assert (len(posts(receiver)), sorted(posts(receiver) + backlog(api, name))) == (
        18,
        list(range(30)),
    )


def test_a_failed_item_stays_with_its_run_and_those_not_begun_go_back(api, receiver, posting):
    receiver.routes["/2"] = Reply(status=500)
    name = api.automation(for_each("each", posting, maxItems=4, concurrency=1))
    failed = api.start(name, [1, 2, 3, 4, 5], wait=60)
    assert backlog(api, name) == [3, 4, 5]
    receiver.routes.clear()
    api.automation(for_each("each", posting, maxItems=1), name=name)
    api.start(name, [], wait=60)
    assert api.retry(failed, keepItems=True)["status"] == "FINISHED"
    assert (posts(receiver), backlog(api, name)) == ([1, 2, 3, 2, 4], [5])


def test_cancelling_gives_back_the_items_that_had_no_effect(api, receiver):
    gate = threading.Event()
    model = Model(
        receiver, lambda request: (prompt_in(request) == "1" or gate.wait(60)) and says("ok")
    )
    body = set_("a"), wait("pause", seconds=0), ask("ask", model.agent(api), prompt="{{item}}")
    name = api.automation(for_each("each", *body, maxItems=3, concurrency=1))
    run = api.start(name, [1, 2, 3, 4])
    until(lambda: len(model.requests) == 2)
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    gate.set()
    assert backlog(api, name) == [2, 3, 4]


def test_an_item_of_a_nested_step_keeps_the_item_that_it_came_from(api):
    line = set_("line", {"text": "{{order.id}}{{item}}"})
    lines = for_each("lines", line, items="{{order.lines}}", maxItems=1)
    name = api.automation(for_each("orders", lines, concurrency=1, **{"as": "order"}))
    first = api.start(name, [{"id": "a", "lines": [1, 2]}, {"id": "b", "lines": [1]}], wait=60)
    second = api.start(name, [{"id": "c", "lines": [1]}], wait=60)
    assert [item["text"] for run in (first, second) for item in run.output("orders")] == [
        "a1",
        "b1",
        "a2",
    ]


def test_a_spent_budget_stops_the_step_and_loses_no_item(api, receiver):
    owner, model = api.account(budget={"credits": 1}), Model(receiver, says("ok"))
    step = ask("ask", model.agent(api, shared=True))
    each = for_each("each", step, maxItems=3, concurrency=1, onItemError="continue")
    name = api.automation(each, owner=owner.name)
    for items in ([1, 2, 3, 4], []):
        assert api.start(name, items, wait=60).step("each")["error"]["code"] == "budget_spent"
        assert backlog(api, name) == [2, 3, 4]


@pytest.mark.parametrize(("on_interrupt", "sent"), [("repeat", 2), ("fail", 1)])
def test_an_item_cancelled_in_flight_keeps_its_key_or_does_not_go_back(
    api, receiver, posting, on_interrupt, sent
):
    gate = receiver.hold("/1")
    name = api.automation(for_each("each", posting | {"onInterrupt": on_interrupt}, maxItems=1))
    run = api.start(name, [1])
    receiver.wait_for("/1")
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    gate.set()
    api.start(name, [], wait=60)
    keys = [request.headers["Idempotency-Key"] for request in receiver.requests]
    assert (len(keys), len(set(keys))) == (sent, 1)


def test_a_retry_that_has_other_items_takes_the_inherited_ones_again(api, receiver, posting):
    receiver.routes["/2"] = Reply(status=500)
    name = api.automation(for_each("each", posting, maxItems=1))
    api.start(name, [1, 2], wait=60)
    failed = api.start(name, [3], wait=60)
    receiver.routes.clear()
    api.automation(for_each("each", posting, maxItems=1, items=[4]), name=name)
    api.retry(failed, definition="current")
    assert (posts(receiver), backlog(api, name)) == ([1, 2, 2], [4])
