"""`automation` and `job` steps, and buckets on automations."""

import pytest

from tests.support.api import unique
from tests.support.steps import call, code, for_each, http, job_step, main, set_, wait
from tests.support.waiting import until


def test_a_step_takes_the_last_output_of_the_automation_that_it_calls(api):
    double = api.automation(set_("a"), code("b", "return {'n': api.input('n') * 2}"))
    run = api.run(
        call("same", double),
        call("given", double, input={"n": "{{steps.same.output.n}}"}),
        for_each("each", call("inner", double), items=[{"n": n} for n in range(5)], concurrency=2),
        input={"n": 3},
    )
    assert (run.output("same"), run.output("given")) == ([{"n": 6}], [{"n": 12}])
    assert [item["n"] for item in run.output("each")] == [0, 2, 4, 6, 8]
    child = api.get(f"/v1/runs/{run.step('same')['detail']['runId']}")
    assert (child["cause"], child["rootId"]) == ({"type": "run", "id": run["id"]}, run["id"])
    assert len(api.runs_of(double)) == 7


def test_a_failed_child_fails_the_step_and_each_try_starts_another(api):
    broken = api.automation(code("boom", "raise ValueError('no stock')"))
    run = api.run(call("child", broken, retry={"maxAttempts": 2, "minBackoff": 0}))
    assert "no stock" in run.step("child")["error"]["message"]
    assert len(api.runs_of(broken)) == 2


def test_a_job_step_waits_for_the_jobs_own_retries(api):
    source = main("assert api.job.attempt > 1\nreturn [api.input('n'), api.job.attempt]")
    template = api.template(source, options={"retry": {"minBackoff": 0}})
    assert api.run(job_step("job", template), input={"n": 7}).output("job") == [7, 2]


def test_a_secret_in_a_childs_result_is_passed_on_and_stays_masked(stack, api, receiver):
    value = unique("token")
    child = api.automation(set_("a", {"token": f"{{{{secrets.{api.secret(value)}}}}}"}))
    run = api.run(
        call("child", child),
        http("post", receiver.url, method="POST", body="{{steps.child.output}}"),
    )
    assert receiver.requests[0].json == [{"token": value}]
    assert stack.places_holding(value, run) == []


def test_cancelling_goes_all_the_way_down(api, receiver):
    receiver.hold("/")
    template = api.template(main(f"api.http.get('{receiver.url}')"))
    middle = api.automation(for_each("each", job_step("job", template)))
    run = api.start(api.automation(call("child", middle)), [{}])
    receiver.wait_for("/")
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    [job] = api.get("/v1/jobs", template=template)["items"]
    assert (api.finish(job)["status"], api.runs_of(middle)[0]["status"]) == ("CANCELLED",) * 2


def test_a_timeout_cancels_the_child(api):
    slow = api.automation(wait("pause", seconds=600))
    run = api.run(call("child", slow, timeout=0.3))
    assert run.step("child")["error"]["code"] == "timeout"
    assert api.runs_of(slow)[0]["error"]["code"] == "parent_stopped"


def test_without_waiting_the_child_outlives_its_parent(api):
    slow = api.automation(wait("pause", seconds=600))
    run = api.run(call("child", slow, wait=False), code("boom", "raise ValueError"))
    assert api.waiting(run.output("child")[0])["automation"] == slow


def test_automations_in_one_file_may_call_each_other_and_a_cycle_is_stopped(api):
    ping, pong = unique("ping"), unique("pong")
    api.apply(
        {"kind": "Automation", "name": ping, "steps": [call("a", pong)]},
        {"kind": "Automation", "name": pong, "steps": [call("a", ping)]},
    )
    assert api.start(ping, wait=120)["status"] == "ERROR"
    assert "limit is 32" in api.runs_of(ping)[-1]["error"]["message"]


def test_the_owner_must_be_allowed_to_run_the_child_when_saving_and_when_running(api):
    child, owner = api.automation(set_("a")), unique("owner")
    account = {"kind": "ServiceAccount", "name": owner}
    flow = {
        "kind": "Automation",
        "name": unique("flow"),
        "owner": owner,
        "steps": [call("a", child)],
    }
    assert f"automation:{child}:run" in api.try_apply(account, flow).json()["detail"]
    api.apply(account | {"grants": [f"automation:{child}:run"]}, flow)
    api.apply(account)
    assert api.start(flow["name"], wait=60).step("a")["error"]["code"] == "no_access"


@pytest.mark.parametrize("kind", ["job", "automation"])
def test_a_child_that_needs_an_ancestors_bucket_fails_at_once(api, kind):
    bucket = {"key": unique("ledger"), "limit": 5}
    if kind == "job":
        leaf = job_step("leaf", api.template(main("pass"), options={"concurrency": bucket}))
    else:
        leaf = call("leaf", api.automation(set_("a"), concurrency=bucket))
    middle = api.automation(leaf)
    assert api.run(call("middle", middle), concurrency=bucket)["status"] == "ERROR"
    assert api.runs_of(middle)[0].step("leaf")["error"]["code"] == "bucket_deadlock"
    assert api.start(middle, wait=60)["status"] == "FINISHED"


def test_runs_and_jobs_take_turns_in_one_bucket(stack, api, receiver):
    key, gate = unique("ledger"), receiver.hold("/0")
    name = api.automation(
        http("post", receiver.url + "/{{trigger.n}}"),
        concurrency={"key": key + "-{{trigger.account}}"},
    )
    template = api.template(
        main(f"api.http.get('{receiver.url}/job')"), options={"concurrency": {"key": f"{key}-a"}}
    )
    holder, dropped = (api.start(name, {"n": n, "account": "a"}) for n in (0, 1))
    job = api.start_job(template)
    last = api.start(name, {"n": 2, "account": "a"})
    receiver.wait_for("/0")
    assert api.start(name, {"n": 3, "account": "b"}, wait=60)["status"] == "FINISHED"
    assert (last["status"], last["waitReason"], job["waitReason"]) == (
        "PENDING",
        *["concurrency"] * 2,
    )
    api.ok("POST", f"/v1/runs/{dropped['id']}/cancel")
    until(lambda: stack.workflow_status(dropped) == "COMPLETED")
    gate.set()
    assert [api.finish(each)["status"] for each in (holder, job, last)] == ["FINISHED"] * 3
    assert [request.path for request in receiver.requests] == ["/0", "/3", "/job", "/2"]
    assert api.send("POST", f"/v1/automations/{name}/runs", {"input": {}}).status_code == 422


def test_a_caller_does_not_get_the_secrets_of_a_child_that_acts_as_another(api):
    child = api.automation(set_("a", {"token": f"{{{{secrets.{api.secret('top secret')}}}}}"}))
    caller = api.account(grants=[f"automation:{child}:run"])
    run = api.run(
        call("child", child), code("peek", "return len(api.items[0]['token'])"), owner=caller.name
    )
    assert run.output("peek") == [len("***")]
