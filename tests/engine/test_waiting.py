import pytest

from tests.support.api import unique
from tests.support.steps import approval, for_each, http, loop, set_, wait, where
from tests.support.waiting import later, seconds_between, until


def test_a_wait_passes_its_input_on_after_its_time(api):
    time = later(1)
    run = api.run(
        wait("pause", seconds="{{trigger.seconds}}"),
        wait("due", until="{{trigger.time}}"),
        wait("past", until="2020-01-01T00:00:00Z"),
        input={"seconds": 0.3, "time": time},
    )
    assert run.output("past") == [run["input"]]
    assert seconds_between(run.step("pause")["startedAt"], run.step("pause")["finishedAt"]) >= 0.3
    assert seconds_between(time, run.step("due")["finishedAt"]) >= 0


@pytest.mark.parametrize("fields", [{"seconds": "{{trigger.typo}}"}, {"until": "{{trigger.n}}"}])
def test_a_wait_with_no_usable_time_fails_instead_of_passing(api, fields):
    assert api.run(wait("pause", **fields), input={"n": 1})["status"] == "ERROR"


def test_a_waiting_run_holds_no_worker_and_its_other_branches_go_on(stack, api, receiver):
    name = api.automation(
        for_each("each", wait("pause", seconds=600)), http("other", receiver.url, after=[])
    )
    run = api.start(name, [1, 2])
    until(lambda: api.reread(run).statuses == {"each": "WAITING", "other": "FINISHED"})

    async def pending(client):
        described = await client.get_workflow_handle(run["workflowId"]).describe()
        return described.raw_description.pending_activities

    until(lambda: not stack.temporal(pending))
    assert [
        each["id"] for each in api.get("/v1/runs", automation=name, status="WAITING")["items"]
    ] == [run["id"]]
    assert api.get("/v1/runs", automation=name, status="PROCESSING")["items"] == []
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    until(lambda: stack.workflow_status(run) == "COMPLETED")


def test_an_item_that_waits_does_not_wait_for_a_slow_one(api, receiver):
    gate = receiver.hold("/slow")
    body = wait("pause", seconds="{{item.seconds}}"), http("post", receiver.url + "/{{item.to}}")
    items = [{"seconds": 0, "to": "slow"}, {"seconds": 0.3, "to": "quick"}]
    run = api.start(api.automation(for_each("each", *body)), items)
    receiver.wait_for("/quick")
    gate.set()
    assert api.finish(run)["status"] == "FINISHED"


def test_items_that_wait_keep_their_order_and_repeat_nothing(api, receiver):
    body = http("post", receiver.url + "/{{item}}"), wait("pause", seconds=0.02)
    steps = for_each("each", *body, set_("n", {"n": "{{item}}"}), concurrency=3)
    run = api.run(steps, input=list(range(40)))
    assert [item["n"] for item in run.output("each")] == list(range(40))
    assert receiver.counts() == {f"/{n}": 1 for n in range(40)}


def test_a_run_that_is_woken_often_goes_on_in_a_new_history_with_a_step_in_flight(
    stack, api, receiver
):
    gate = receiver.hold("/slow")
    name = api.automation(
        http("first", f"{receiver.url}/first"),
        http("slow", f"{receiver.url}/slow", timeout=200),
        approval("ok", "admin", after=["first"]),
    )
    run = api.start(name)
    receiver.wait_for("/slow")

    async def wake_until_renewed(client):
        handle = client.get_workflow_handle(run["workflowId"])
        first = (await handle.describe()).run_id
        while (await handle.describe()).run_id == first:
            await handle.signal("wake")

    stack.temporal(wake_until_renewed)
    gate.set()
    assert decide(api, api.waiting(run), "approve").status_code == 200
    assert api.finish(run)["status"] == "FINISHED"
    assert receiver.counts() == {"/first": 1, "/slow": 1}


def awaiting(type_, **fields):
    return {"type": type_, "match": {"message.order": "{{trigger.order}}"}, **fields}


def test_each_run_gets_the_event_that_matches_it(api):
    type_ = unique("CUSTOM_PAID")
    paid = wait("paid", event=awaiting(type_, filter=where("message.total", "gt", 0)))
    name = api.automation(paid, set_("ship"), set_("remind", after=["paid.timeout"]))
    one, two = (api.waiting(api.start(name, {"order": order})) for order in (1, 2))
    for message in ({"total": 5}, {"order": "2", "total": 0}, {"order": "2", "total": 7}):
        api.publish(type_, message)
    two = api.finish(two)
    assert two.output("paid")[0]["message"] == {"order": "2", "total": 7}
    assert (two.statuses["ship"], two.statuses["remind"]) == ("FINISHED", "SKIPPED")
    assert api.reread(one)["status"] == "WAITING"


def test_a_timeout_takes_its_branch_and_only_that(api):
    type_ = unique("CUSTOM_PAID")
    api.publish(type_, {"order": 1})
    paid = wait("paid", event=awaiting(type_), timeout=0.2)
    run = api.run(paid, set_("ship"), set_("remind", after=["paid.timeout"]), input={"order": 1})
    assert run.statuses == {"paid": "FINISHED", "ship": "SKIPPED", "remind": "FINISHED"}


def test_events_that_outrun_the_wait_count_once_each(api, receiver):
    type_, gate = unique("CUSTOM_PAID"), receiver.hold("/")
    passes = loop("parts", wait("paid", event=awaiting(type_)), maxPasses=2, collect=True)
    run = api.start(api.automation(http("ask", receiver.url), passes), {"order": 1})
    for part in "ab":
        api.publish(type_, {"order": 1, "part": part})
    gate.set()
    assert [each["message"]["part"] for each in api.finish(run).output("parts")] == ["a", "b"]


def test_an_unresolved_match_fails_instead_of_matching_anything(api):
    run = api.run(wait("paid", event=awaiting("CUSTOM_PAID")), input={})
    assert "no value to match message.order" in run.step("paid")["error"]["message"]


def test_waiting_for_an_event_needs_the_right_to_hear_it(api):
    run = api.run(wait("paid", event={"type": "CUSTOM_PAID"}), owner=api.account().name)
    assert "event-type:CUSTOM_PAID:run" in run.step("paid")["error"]["message"]


def decide(account, run, verb, **body):
    id_ = run.step("ok")["detail"]["approvalId"]
    return account.send("POST", f"/v1/approvals/{id_}/{verb}", body)


@pytest.mark.parametrize(("verb", "taken"), [("approve", "pay"), ("reject", "refuse")])
def test_only_a_named_user_decides_and_the_first_decision_stands(stack, api, verb, taken):
    first, second = api.account(), api.account()
    ok = approval("ok", first.name, "{{trigger.deputy}}", message="Pay {{trigger.total}}?")
    name = api.automation(ok, set_("pay"), set_("refuse", after=["ok.rejected"]))
    run = api.waiting(api.start(name, {"total": 250, "deputy": second.name}))
    [asked] = second.get("/v1/approvals")["items"]
    assert (asked["message"], asked["runId"]) == ("Pay 250?", run["id"])
    assert decide(api, run, verb).status_code == 403
    assert [decide(first, run, verb, comment="Fine").status_code for _ in range(2)] == [200, 200]
    assert decide(second, run, "approve").status_code == 409
    run = api.finish(run)
    assert [id_ for id_, status in run.statuses.items() if status == "FINISHED"] == ["ok", taken]
    assert (run.output("ok")[0]["by"], run.output("ok")[0]["comment"]) == (first.name, "Fine")
    assert any(
        each.HasField("workflow_execution_signaled_event_attributes")
        for each in stack.history(run).events
    )
    assert second.get("/v1/approvals")["items"] == []


def test_an_approval_that_timed_out_or_was_cancelled_takes_no_decision(api):
    user = api.account()
    late = api.run(approval("ok", user.name, timeout=0.2), set_("pay"))
    assert (late.step("ok")["branch"], late.statuses["pay"]) == ("timeout", "SKIPPED")
    cancelled = api.waiting(api.start(api.automation(approval("ok", user.name))))
    api.ok("POST", f"/v1/runs/{cancelled['id']}/cancel")
    assert "EXPIRED" in decide(user, late, "approve").json()["detail"]
    assert "CANCELLED" in decide(user, cancelled, "approve").json()["detail"]


def test_items_are_approved_one_by_one_from_the_command_line(stack, api):
    body = approval("ok", "admin", message="{{item}}"), set_("pay", {"paid": "{{item}}"})
    run = api.start(api.automation(for_each("each", *body, concurrency=2)), ["a", "b", "c"])

    def asked():
        mine = [each for each in api.get("/v1/approvals")["items"] if each["runId"] == run["id"]]
        return {each["message"]: each["id"] for each in mine}

    until(lambda: asked().keys() == {"a", "b"})
    assert stack.cli("reject", asked()["b"]).returncode == 0
    until(lambda: asked().keys() == {"a", "c"})
    for id_ in asked().values():
        api.ok("POST", f"/v1/approvals/{id_}/approve")
    assert api.finish(run).output("each") == [{"paid": "a"}, {"paid": "c"}]


def test_an_approver_must_exist(api):
    refused = api.try_apply(
        {"kind": "Automation", "name": "x", "steps": [approval("ok", "nobody")]}
    )
    assert 'there is no user "nobody"' in refused.json()["detail"]
    run = api.run(approval("ok", "{{trigger.who}}"), input={"who": "nobody"})
    assert run.step("ok")["error"]["code"] == "no_approver"


def test_waits_side_by_side_all_get_an_early_event_and_one_after_them_does_not(api, receiver):
    type_, gate = unique("CUSTOM_PAID"), receiver.hold("/")
    event = awaiting(type_)
    side_by_side = [wait(id_, event=event, after=["ask"]) for id_ in "abc"]
    second = wait("second", event=event, timeout=0.1, after=["a"])
    run = api.start(api.automation(http("ask", receiver.url), *side_by_side, second), {"order": 1})
    api.publish(type_, {"order": 1})
    gate.set()
    for each in (api.finish(run), api.retry(run, fromStep="second")):
        assert [step["branch"] for step in each["steps"][1:]] == ["received"] * 3 + ["timeout"]
