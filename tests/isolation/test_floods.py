"""Floods beside a bystander, on pools so small that a dozen executions overflow them."""

from collections import Counter
from unittest.mock import patch

import pytest

from stepwell.local import temporal
from tests.faults.cluster import Cluster
from tests.support.brief_jobs import brief_template
from tests.support.receiver import Receiver
from tests.support.stack import Stack
from tests.support.steps import call, code, for_each, http, main, set_, wait
from tests.support.waiting import until

SMALL = {
    "STEPWELL_RUN_SLOTS": "8",
    "STEPWELL_SANDBOX_SLOTS": "3",
    "STEPWELL_START_WINDOW": "1",
    "STEPWELL_EGRESS_ALLOW": "127.0.0.1",
    # With repairs this rare, a queue that only they advanced would not drain in time.
    "STEPWELL_REPAIR_SECONDS": "60",
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("floods") / "data", **SMALL).start()
    yield stack
    stack.stop()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """An API and a worker apart, on a Temporal server whose fairness is off."""
    stock = [each for each in temporal._DYNAMIC_CONFIG if "Fairness" not in each]
    assert len(stock) < len(temporal._DYNAMIC_CONFIG)
    folder, settings = tmp_path_factory.mktemp("stock"), {"STEPWELL_LEASE_SECONDS": "2", **SMALL}
    with (
        patch.object(temporal, "_DYNAMIC_CONFIG", stock),
        Cluster.running(folder, apis=1, workers=1, **settings) as cluster,
    ):
        yield cluster


@pytest.fixture(params=["fairness on", "fairness off"])
def either_api(request, stack, cluster):
    return stack.api if request.param == "fairness on" else cluster.api


def flood(api, receiver, number, path="/slow", **fields):
    """Start runs that each send one request, and return their automation and the service's gate."""
    gate = receiver.hold(path)
    name = api.automation(http("ask", receiver.url + path + "?n={{trigger.n}}"), **fields)
    for n in range(number):
        api.start(name, {"n": n})
    return name, gate


def listed(api, path, **query):
    return api.get(f"/v1/{path}", limit=500, **query)["items"]


def reaches(api, path, states, **query):
    """Wait until so many of the executions have each status, or else each reason to wait."""
    until(
        lambda: (
            Counter(each.get("waitReason") or each["status"] for each in listed(api, path, **query))
            == states
        )
    )


def test_a_flood_of_runs_leaves_room_for_another_and_then_drains(either_api, receiver):
    api = either_api
    name, gate = flood(api, receiver, 14)
    reaches(api, "runs", {"PROCESSING": 6, "share": 8}, automation=name)
    assert api.run(http("quick", f"{receiver.url}/quick"))["status"] == "FINISHED"
    assert len(receiver.to("/slow")) == 6
    gate.set()
    reaches(api, "runs", {"FINISHED": 14}, automation=name)
    assert sorted(int(each.query["n"]) for each in receiver.to("/slow")) == list(range(14))


def test_a_second_flood_drains_while_the_first_is_stuck(either_api, receiver):
    api = either_api
    first, gate = flood(api, receiver, 10)
    receiver.wait_for("/slow", 6)
    second, second_gate = flood(api, receiver, 5, "/other")
    reaches(api, "runs", {"PROCESSING": 1, "share": 4}, automation=second)
    second_gate.set()
    reaches(api, "runs", {"FINISHED": 5}, automation=second)
    gate.set()
    reaches(api, "runs", {"FINISHED": 10}, automation=first)


@pytest.mark.parametrize(("priority", "slots"), [("low", 4), ("high", 7)])
def test_priority_decides_how_much_a_flood_may_take(either_api, receiver, priority, slots):
    name, gate = flood(either_api, receiver, 8, priority=priority)
    reaches(either_api, "runs", {"PROCESSING": slots, "share": 8 - slots}, automation=name)
    gate.set()
    reaches(either_api, "runs", {"FINISHED": 8}, automation=name)


def test_a_backlog_has_no_workflows_and_can_be_cancelled(stack, receiver):
    api = stack.api
    name, gate = flood(api, receiver, 15)
    reaches(api, "runs", {"PROCESSING": 6, "share": 9}, automation=name)
    overview = api.account(grants=[f"automation:{name}:read"]).get("/v1/overview")
    assert [each["reason"] for each in overview["waiting"]] == ["share"] * 9
    query = f"StepwellDefinition = 'automation/{name}'"
    assert stack.temporal(lambda client: client.count_workflows(query)).count <= 6 + 4
    *cancelled, last = listed(api, "runs", automation=name, status="PENDING")[::-1]
    for run in cancelled:
        api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    gate.set()
    assert api.get(f"/v1/runs/{last['id']}", wait=30)["status"] == "FINISHED"
    reaches(api, "runs", {"FINISHED": 7, "CANCELLED": 8}, automation=name)
    assert len(receiver.requests) == 7
    began = stack.history(last).events[0].workflow_execution_started_event_attributes
    assert (len(began.priority.fairness_key), began.priority.fairness_weight) == (36, 3)


def test_runs_that_flood_only_after_they_have_begun_are_held_to_their_share(api, receiver):
    gate = receiver.hold("/slow")
    branches = [http(f"ask{n}", f"{receiver.url}/slow", after=["pause"]) for n in range(5)]
    name = api.automation(wait("pause", seconds=1.1), *branches)
    runs = [api.start(name) for _ in range(3)]
    receiver.wait_for("/slow", 6)
    until(lambda: any(api.reread(run)["waitReason"] == "share" for run in runs))
    reader = api.account(grants=[f"automation:{name}:read"])
    until(
        lambda: (seen := reader.get("/v1/overview"))["runs"]["waiting"] == len(seen["waiting"]) > 0
    )
    assert api.run(set_("only"))["status"] == "FINISHED"
    assert len(receiver.requests) == 6
    gate.set()
    reaches(api, "runs", {"FINISHED": 3}, automation=name)
    assert len(receiver.requests) == 15


def test_a_queue_behind_a_bucket_keeps_its_order(api, receiver):
    name, gate = flood(api, receiver, 6, concurrency={"key": receiver.url})
    reaches(api, "runs", {"PROCESSING": 1, "concurrency": 5}, automation=name)
    gate.set()
    reaches(api, "runs", {"FINISHED": 6}, automation=name)
    assert [each.query["n"] for each in receiver.requests] == list("012345")


def test_parents_that_wait_for_children_of_their_own_automation_all_finish(api):
    name = api.automation(set_("placeholder"))
    child = call("child", name, input={"parts": []})
    api.automation(for_each("each", child, items="{{trigger.parts}}"), name=name)
    for _ in range(9):
        api.start(name, {"parts": [1]})
    reaches(api, "runs", {"FINISHED": 18}, automation=name)


def test_a_flood_of_jobs_leaves_a_sandbox_for_another(either_api, receiver):
    api, gate = either_api, receiver.hold("/slow")
    name = api.template(main(f"api.http.get('{receiver.url}/slow')"))
    for _ in range(7):
        api.start_job(name)
    reaches(api, "jobs", {"PROCESSING": 2, "share": 5}, template=name)
    assert api.job(main("return 1"))["result"] == 1
    gate.set()
    reaches(api, "jobs", {"FINISHED": 7}, template=name)


def test_so_does_a_flood_of_jobs_that_were_taken_for_brief(stack, api, receiver):
    (name, _), gate = brief_template(stack), receiver.hold("/slow")
    for number in range(1, 3):
        api.start_job(name, {"url": f"{receiver.url}/slow"})
        receiver.wait_for("/slow", number)
    last = api.start_job(name, {"url": f"{receiver.url}/slow"})
    until(lambda: api.finish(last, 0)["waitReason"] == "share")
    assert api.job(main("return 1"))["result"] == 1
    gate.set()
    assert api.finish(last)["status"] == "FINISHED"


def test_one_run_cannot_take_every_sandbox(api, receiver):
    gate = receiver.hold("/slow")
    slow = code("ask", f"api.http.get('{receiver.url}/slow')", runtime="cpython")
    run = api.start(api.automation(for_each("each", slow, concurrency=3)), [{}] * 3)
    receiver.wait_for("/slow", 2)
    assert api.run(code("one", "return 1", runtime="cpython")).output("one") == [1]
    assert len(receiver.requests) == 2
    gate.set()
    assert api.finish(run)["status"] == "FINISHED"


def test_a_flood_of_webhooks_to_one_destination_does_not_hold_up_another(api, receiver):
    gate, other = receiver.hold("/slow"), Receiver()
    sent = [api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/slow"}) for _ in range(20)]
    receiver.wait_for("/slow", 16)
    until(lambda: any(api.get(f"/v1/webhooks/{each['id']}")["waitReason"] for each in sent[::-1]))
    assert api.ok("POST", "/v1/webhooks", {"url": other.url}, wait=30)["status"] == "FINISHED"
    other.close()
    assert len(receiver.requests) == 16
    gate.set()
    assert {api.get(f"/v1/webhooks/{each['id']}", wait=30)["status"] for each in sent} == {
        "FINISHED"
    }
    assert len(receiver.requests) == 20


def test_a_burst_of_events_is_fanned_out_once_each(api):
    name = api.automation(set_("only"))
    type_ = api.subscribe({"automation": name})
    publish = code("publish", f"api.publish_event('{type_}', api.items[0])")
    owner = api.account("ServiceAccount", grants=[f"event-type:{type_}:write"]).name
    each = for_each("each", publish, concurrency=10)
    run = api.run(each, input=[{"n": n} for n in range(10)], owner=owner)
    assert run["status"] == "FINISHED", run["error"]
    reaches(api, "runs", {"FINISHED": 10}, automation=name)


def test_another_worker_takes_its_own_part_of_a_flood(stack, receiver):
    name, gate = flood(stack.api, receiver, 16)
    reaches(stack.api, "runs", {"PROCESSING": 6, "share": 10}, automation=name)
    stack.add_worker()
    reaches(stack.api, "runs", {"PROCESSING": 12, "share": 4}, automation=name)
    gate.set()
    reaches(stack.api, "runs", {"FINISHED": 16}, automation=name)
    stack.stop_others()


def test_a_flood_outlives_its_worker_and_leaks_no_slot(cluster, receiver):
    api = cluster.api
    name, gate = flood(api, receiver, 10)
    reaches(api, "runs", {"PROCESSING": 6, "share": 4}, automation=name)
    [worker] = cluster.having("worker")
    worker.kill()
    gate.set()
    worker.start()
    reaches(api, "runs", {"FINISHED": 10}, automation=name)
    gate.clear()
    for n in range(7):
        api.start(name, {"n": n})
    reaches(api, "runs", {"FINISHED": 10, "PROCESSING": 6, "share": 1}, automation=name)


def test_polls_and_events_go_on_while_users_hold_every_slot(cluster, receiver):
    api, names, gates = cluster.api, [], []
    for path, number, held in (("/a", 9, 6), ("/b", 4, 1), ("/c", 4, 1)):
        name, gate = flood(api, receiver, number, path)
        receiver.wait_for(path, held)
        names, gates = [*names, (name, number)], [*gates, gate]
    poll = {"request": {"url": f"{receiver.url}/poll"}}
    api.automation(set_("only"), trigger={"mode": "app", "provider": "polling", "poll": poll})
    receiver.wait_for("/poll")
    tell = api.template(main(f"api.http.get('{receiver.url}/told')"), principal=api.runner())
    api.subscribe({"jobTemplate": tell}, type="JOB_FINISHED")
    api.job(main("return 1"))
    receiver.wait_for("/told")
    for gate in gates:
        gate.set()
    for name, number in names:
        reaches(api, "runs", {"FINISHED": number}, automation=name)
