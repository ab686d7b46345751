"""`retry`, `timeout` and `onError`."""

from itertools import chain, repeat

import pytest

from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.steps import call, code, condition, for_each, http, loop, set_, wait, where
from tests.support.waiting import seconds_between, until

SOON = {"maxAttempts": 3, "minBackoff": 0.05}


def failing(receiver, path, times):
    replies = chain(repeat(Reply({"why": "busy"}, 503), times), repeat(Reply({"ok": True})))
    receiver.routes[path] = lambda _: next(replies)
    return f"{receiver.url}{path}"


def test_a_step_is_tried_again_with_one_key_and_shows_what_went_before(api, receiver):
    run = api.run(http("post", failing(receiver, "/", 2)) | {"retry": SOON}, set_("next"))
    detail = run.step("post")["detail"]
    assert (run["status"], detail["tries"]) == ("FINISHED", 3)
    assert [each["code"] for each in detail["earlierErrors"]] == ["http_status"] * 2
    assert len({request.headers["Idempotency-Key"] for request in receiver.requests}) == 1


def test_the_last_try_fails_the_step(api, receiver):
    run = api.run(http("post", failing(receiver, "/", 9)) | {"retry": SOON})
    assert (run["status"], len(receiver.requests)) == ("ERROR", 3)


def test_a_run_waits_out_a_backoff_and_can_be_cancelled_in_it(api, receiver):
    step = http("post", failing(receiver, "/", 9)) | {"retry": {"minBackoff": 600}}
    run = api.waiting(api.start(api.automation(step)))
    post = run.step("post")
    assert 600 <= seconds_between(post["startedAt"], post["detail"]["waitsUntil"]) < 660
    assert api.ok("POST", f"/v1/runs/{run['id']}/cancel").statuses == {"post": "CANCELLED"}
    assert len(receiver.requests) == 1


def test_each_item_has_tries_of_its_own(api, receiver):
    for number in range(4):
        failing(receiver, f"/{number}", number % 3)
    body = [http("first", f"{receiver.url}/first"), http("post", receiver.url + "/{{item}}")]
    body[1]["retry"] = SOON
    run = api.run(for_each("each", *body, concurrency=2), input=[0, 1, 2, 3])
    assert len(run.output("each")) == 4
    assert receiver.counts() == {"/first": 4, "/0": 1, "/1": 2, "/2": 3, "/3": 1}


def test_a_timeout_ends_each_try(api, receiver):
    receiver.hold("/")
    run = api.run(http("slow", receiver.url) | {"timeout": 0.5, "retry": SOON | {"maxAttempts": 2}})
    assert (run.step("slow")["error"]["code"], len(receiver.requests)) == ("timeout", 2)


def test_what_must_never_repeat_is_not_retried_after_a_timeout(api, receiver):
    receiver.hold("/")
    run = api.run(
        http("pay", receiver.url) | {"timeout": 0.5, "retry": SOON, "onInterrupt": "fail"}
    )
    caller = api.run(call("child", run["automation"], retry=SOON))
    assert (caller.step("child")["error"]["code"], len(receiver.requests)) == ("interrupted", 2)
    for each in (run, caller):
        refused = api.send("POST", f"/v1/runs/{each['id']}/retry", {})
        assert (refused.status_code, "onInterrupt" in refused.text) == (409, True)


def test_what_must_never_repeat_is_found_through_calls_that_went_well(api, receiver):
    paying = api.automation(http("pay", receiver.url) | {"onInterrupt": "fail"})
    steps = call("paid", api.automation(call("pay", paying))), code("then", "raise ValueError")
    for step in (call("a", api.automation(*steps), retry=SOON), for_each("a", *steps, items=[1])):
        receiver.requests.clear()
        refused = api.send("POST", f"/v1/runs/{api.run(step)['id']}/retry", {})
        assert (refused.status_code, "onInterrupt" in refused.text) == (409, True)
        assert len(receiver.requests) == 1


def test_timeouts_that_land_in_a_commit_leave_other_steps_alone(stack, api):
    busy = for_each(
        "busy", code("work", "pass"), items=list(range(2000)), timeout=0.1, onError="continue"
    )
    run = api.run(for_each("each", busy, concurrency=1), input=list(range(15)))
    assert [item["error"]["code"] for item in run.output("each")] == ["timeout"] * 15
    assert (
        stack.sql("SELECT claims FROM run_steps WHERE run_id = $1 AND path = ''", run["id"])[0][0]
        == 1
    )


def test_a_timeout_on_a_loop_counts_its_waits(api):
    run = api.run(loop("poll", wait("pause", seconds=600), timeout=0.3))
    assert run.step("poll")["error"]["code"] == "timeout"
    [pause] = api.get(f"/v1/runs/{run['id']}/steps", path="poll/0")["items"]
    assert pause["status"] == "CANCELLED"


def test_continue_hands_the_error_on_and_the_run_finishes(api, receiver):
    seen = {"status": "{{steps.post.status}}", "code": "{{steps.post.error.code}}"}
    run = api.run(
        http("post", failing(receiver, "/", 1)) | {"onError": "continue"},
        set_("next", {**seen, "why": "{{steps.post.output.body.why}}"}),
    )
    assert (run["status"], run.step("post")["status"]) == ("FINISHED", "ERROR")
    assert run.output("next") == [{"status": "ERROR", "code": "http_status", "why": "busy"}]


@pytest.mark.parametrize(("body", "taken"), [("raise ValueError", "mend"), ("return 1", "next")])
def test_branch_takes_either_the_error_branch_or_the_usual_way(api, body, taken):
    run = api.run(
        code("work", body, onError="branch"),
        set_("next"),
        set_("mend", after=["work.error"]),
        set_("both", after=["next", "mend"]),
    )
    assert run["status"] == "FINISHED"
    assert run.step("both")["input"] == [{"from": taken}]


def test_a_step_that_follows_a_failed_decision_without_a_branch_is_skipped(api):
    test = where("trigger.n", "gt", 1, strict=True)
    steps = condition("if", test, onError="branch"), set_("any"), set_("mend", after=["if.error"])
    name = api.automation(*steps)
    assert api.start(name, {"n": "x"}, 60).statuses["any"] == "SKIPPED"
    assert api.start(name, {"n": 0}, 60).statuses["any"] == "FINISHED"


def test_an_item_whose_error_is_handed_on_has_not_failed(api):
    run = api.run(
        for_each("each", code("divide", "return 6 // api.items[0]", onError="continue")),
        input=[2, 0],
    )
    assert run.step("each")["detail"]["failed"] == 0
    assert run.output("each")[1]["error"]["code"] == "exception"


def test_a_failed_run_is_told_as_a_failed_job_is_and_can_start_another(api):
    user = api.account(roles=["AUTOMATION_ADMIN"])
    user.ok("PUT", "/v1/me/notifications", {"systemMessages": True})
    name, alarm = unique("flow"), api.automation(set_("a"))
    api.subscribe(
        {"automation": alarm}, type="RUN_ERROR", filter=where("message.automation", "eq", name)
    )
    run = api.run(code("boom", "raise ValueError('no stock')"), name=name)
    [message] = until(
        lambda: [
            each for each in user.get("/v1/me/messages")["items"] if each["runId"] == run["id"]
        ]
    )
    user.ok("PUT", "/v1/me/notifications", {"systemMessages": False})
    assert (message["subject"], "no stock" in message["body"]) == (f"A run of {name} failed", True)
    assert until(lambda: api.runs_of(alarm))[0]["input"]["message"]["runId"] == run["id"]
