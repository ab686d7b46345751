"""Retry from a step."""

import pytest

from tests.support.receiver import Reply
from tests.support.steps import code, condition, for_each, http, set_, wait, where


def reused(run):
    return [step["id"] for step in run["steps"] if step["reused"]]


def refusal(api, run, **body):
    response = api.send("POST", f"/v1/runs/{run['id']}/retry", body)
    return response.status_code, response.json()["detail"]


def keys(receiver, path):
    return [request.headers["Idempotency-Key"] for request in receiver.to(path)]


def test_a_mended_step_resumes_on_the_new_definition_and_reuses_the_one_before(
    stack, api, receiver
):
    first = http("1", receiver.url)
    run = api.run(first, code("2", "raise ValueError"), set_("3"), input={"n": 1})
    mended = code("2", "return [api.items[0]['status'], api.input('n')]")
    api.automation(first | {"description": "New"}, mended, set_("3"), name=run["automation"])
    assert api.retry(run, fromStep=2)["status"] == "ERROR"
    again = api.retry(run, fromStep=2, definition="current")
    assert (again.output("2"), reused(again), again["retryOf"]) == ([200, 1], ["1"], run["id"])
    assert again.step("1") == run.step("1") | {"reused": True}
    assert (len(receiver.requests), api.reread(run)) == (1, run)
    by_command = stack.cli("retry", f"run/{run['id']}", "--from", "2", "--current", "--wait")
    assert (by_command.returncode, "(reused)" in by_command.stdout) == (0, True)


def test_an_input_of_60000_rows_is_no_size_error(api, receiver):
    rows = code("rows", "return [{'id': n, 'note': 'x' * 80} for n in range(60_000)]")
    run = api.run(rows, code("count", "return len(api.items)"))
    assert api.retry(run, fromStep="count").output("count") == [60_000]


def test_a_sibling_that_had_failed_is_still_shown_as_failed(api, receiver):
    receiver.routes["/"] = Reply(status=500)
    run = api.run(
        http("a", receiver.url),
        code("b", "raise ValueError", after=[]),
        set_("c", after=["a", "b"]),
    )
    receiver.routes.clear()
    again = api.retry(run, fromStep="a")
    assert again.statuses == {"a": "FINISHED", "b": "ERROR", "c": "SKIPPED"}
    assert (again["status"], reused(again)) == ("ERROR", ["b"])
    assert reused(api.retry(again)) == ["a"]


def test_decisions_are_reused_and_a_retry_can_be_retried(api):
    run = api.run(
        condition("if", where("run.id", "ne", "{{trigger.none}}")),
        set_("yes", after=["if.true"]),
        set_("no", after=["if.false"]),
        set_("join", {"run": "{{run.id}}", "time": "{{run.nominalTime}}"}, after=["yes", "no"]),
    )
    again = api.retry(api.retry(run, fromStep="join"), fromStep="join")
    assert (reused(again), again.statuses, again["rootId"]) == (
        ["if", "yes", "no"],
        run.statuses,
        run["id"],
    )
    assert again.output("join") == [{**run.output("join")[0], "run": again["id"]}]
    assert reused(api.retry(run, fromStep="trigger")) == []


def test_only_an_unchanged_request_keeps_its_idempotency_key(api, receiver):
    secret = api.secret("first-token")

    def post(amount):
        headers = {"Authorization": f"{{{{secrets.{secret}}}}}"}
        return http("pay", receiver.url, method="POST", headers=headers, body={"amount": amount})

    run = api.run(post(1))
    api.ok("PUT", f"/v1/secrets/{secret}", {"value": "second-token"})
    api.retry(run, fromStep="pay")
    api.automation(post(2), name=run["automation"])
    api.retry(run, fromStep="pay", definition="current")
    api.start(run["automation"], wait=60)
    original, same, changed, other_run = keys(receiver, "/")
    assert (original, len({same, changed, other_run})) == (same, 3)


@pytest.mark.parametrize(
    ("steps", "says"),
    [
        ([set_("a", {"n": True}), set_("b"), set_("c")], 'step "a" has changed'),
        ([set_("a", {"n": 1}), set_("new"), set_("b"), set_("c")], 'step "b" follows other steps'),
    ],
)
def test_a_change_that_makes_reuse_unsound_is_named(api, steps, says):
    run = api.run(set_("a", {"n": 1}), set_("b"), set_("c"))
    api.automation(*steps, name=run["automation"])
    status, detail = refusal(api, run, fromStep="c", definition="current")
    assert (status, says in detail) == (409, True)
    assert api.retry(run, fromStep="a", definition="current")["status"] == "FINISHED"


def test_a_step_that_is_new_runs(api):
    run = api.run(set_("a"), code("b", "raise ValueError"))
    api.automation(set_("a"), set_("new"), code("b", "return api.items"), name=run["automation"])
    again = api.retry(run, definition="current")
    assert (again.output("b"), reused(again)) == ([{"from": "new"}], ["a"])


def test_a_for_each_may_keep_its_finished_items(api, receiver):
    receiver.routes["/2"] = Reply(status=500)
    inner = for_each("inner", http("post", receiver.url + "/{{item}}"))
    body = inner, set_("n", {"n": "{{item}}"})
    run = api.run(for_each("each", *body, concurrency=1), input=[0, 1, 2, 3])
    receiver.routes.clear()
    again = api.retry(run, fromStep="each", keepItems=True)
    assert [item["n"] for item in again.output("each")] == [0, 1, 2, 3]
    assert receiver.counts() == {"/0": 1, "/1": 1, "/2": 2, "/3": 1}
    assert api.get(f"/v1/runs/{again['id']}/steps", path="each/1/inner/0")["items"][0]["reused"]
    api.retry(run, fromStep="each")
    assert len(keys(receiver, "/0")) == 2 * len(set(keys(receiver, "/0")))
    api.automation(for_each("each", *body, items=[5]), name=run["automation"])
    assert refusal(api, run, definition="current", keepItems=True)[0] == 409


def test_a_cancelled_run_goes_on_from_where_it_stopped_and_only_once_at_a_time(api):
    run = api.waiting(api.start(api.automation(set_("a"), wait("pause", seconds=600))))
    assert "has not ended" in refusal(api, run)[1]
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    path, key = f"/v1/runs/{run['id']}/retry", {"Idempotency-Key": "once"}
    again = api.waiting(api.ok("POST", path, {}, key))
    assert (reused(again), api.ok("POST", path, {}, key)["id"]) == (["a"], again["id"])
    assert refusal(api, run) == (409, f"It is being retried already, as run {again['id']}.")


def test_a_step_that_cannot_be_retried_from_says_which_can(api):
    run = api.run(for_each("each", code("inner", "raise ValueError")), set_("last"), input=[1])
    assert refusal(api, run, fromStep="eahc")[1].endswith('Did you mean "each"?')
    for step in ("inner", "last"):
        assert refusal(api, run, fromStep=step)[1].endswith('Retry from "each".')
    assert refusal(api, api.run(set_("a")))[1].startswith("No step of the run failed")


def test_a_runner_resumes_an_old_definition_but_does_not_repeat_what_was_taken_out(api, receiver):
    receiver.routes["/tell"] = Reply(status=400)
    run = api.run(http("pay", receiver.url), http("tell", f"{receiver.url}/tell"))
    runner = api.account(roles=["AUTOMATION_RUNNER"])
    runner.retry(run, fromStep="pay")
    api.automation(set_("nothing"), name=run["automation"])
    assert refusal(runner, run, fromStep="pay")[0] == 403
    assert (reused(runner.retry(run, fromStep=None)), len(receiver.to("/"))) == (["pay"], 2)
