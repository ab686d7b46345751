"""Records the histories that are missing: `python -m tests.replay.record`.

Add a scenario for each new path through a workflow. Never record one again to make a test pass:
it stands for the runs that users have in flight. A history whose name ends in a commit was
recorded by that release, from the scenario with the rest of its name.
"""

import json
import tempfile
from pathlib import Path

from tests.support.brief_jobs import brief_template
from tests.support.endings import break_a_delivery, break_a_run, miss_a_start, waiting_delivery
from tests.support.receiver import Receiver, Reply
from tests.support.stack import Stack
from tests.support.steps import call, code, condition, for_each, http, main, set_, wait, where
from tests.support.waiting import later, until

HISTORIES = Path(__file__).with_name("histories")


def run_chain(stack, receiver):
    steps = [
        set_("a"),
        code("b", "pass"),
        http("c", receiver.url, timeout=60),
        set_("d"),
        http("e", receiver.url, timeout=60),
    ]
    return stack.api.run(*steps)["workflowId"]


def run_of_brief_steps(stack, receiver):
    return stack.api.run(set_("a"), http("b", receiver.url), http("c", receiver.url))["workflowId"]


def run_branches(stack, receiver):
    return stack.api.run(
        set_("first"),
        condition("if", where("trigger.ok", "eq", True)),
        http("yes", receiver.url, after=["if.true"]),
        http("no", receiver.url, after=["if.false"]),
        for_each("each", code("full", "return 1", runtime="cpython"), after=["yes", "no"]),
        code("fails", "raise ValueError", after=["first"]),
        set_("skipped", after=["each", "fails"]),
        input={"ok": True},
    )["workflowId"]


def run_that_brought_its_plan(stack, receiver):
    return stack.api.run(
        http("brief", receiver.url),
        wait("pause", seconds=1.5),
        code("full", "return 1", runtime="cpython", after=["brief"]),
        set_("last", after=["pause", "full"]),
    )["workflowId"]


def run_cancelled_in_temporal(stack, receiver):
    receiver.hold("/held")
    run = stack.api.start(stack.api.automation(http("slow", f"{receiver.url}/held")))
    receiver.wait_for("/held")
    stack.temporal(lambda client: client.get_workflow_handle(run["workflowId"]).cancel())
    return run["workflowId"]


def run_started_in_temporal(stack, _receiver):
    argument = {"automation": stack.api.automation(set_("only"))}
    stack.temporal(
        lambda c: c.start_workflow("AutomationRun", argument, id="mine", task_queue="stepwell")
    )
    return "mine"


def run_waiting_for_a_timer_and_a_child(stack, _receiver):
    child = stack.api.automation(wait("pause", seconds=2))
    return stack.api.run(wait("pause", seconds=1.5), call("child", child, after=[]))["workflowId"]


def run_queued_and_then_continued(stack, _receiver):
    api = stack.api
    name = api.automation(wait("pause", seconds=2), concurrency={"key": "runs"})
    api.start(name)
    queued = api.start(name, wait=60)
    began = stack.history(queued).events[0].workflow_execution_started_event_attributes
    return queued["workflowId"], began.first_execution_run_id


def run_moved_to_its_lane(stack, receiver):
    """Its branches are more than a share of the sandboxes."""
    gate = receiver.hold("/lane")
    body = f"api.http.get('{receiver.url}/lane')"
    branches = [code(f"ask{n}", body, runtime="cpython", after=[]) for n in range(9)]
    run = stack.api.start(stack.api.automation(*branches, priority="low"))
    until(lambda: stack.api.reread(run)["waitReason"] == "share")
    gate.set()
    return run["workflowId"]


def delivery_moved_to_its_lane(stack, receiver):
    gate = receiver.hold("/busy")
    for _ in range(16):
        stack.api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/busy"})
    receiver.wait_for("/busy", 16)
    last = stack.api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/busy"})
    until(lambda: stack.sql("SELECT FROM deliveries WHERE is_in_lane"))
    gate.set()
    return last["workflowId"]


def run_retried_from_a_step(stack, receiver):
    return stack.api.retry(stack.api.run(set_("a"), http("b", receiver.url)), fromStep="b")[
        "workflowId"
    ]


def run_that_proved_heavy(stack, receiver):
    receiver.routes["/large"] = Reply(["x" * 3_000_000])
    return stack.api.run(http("large", f"{receiver.url}/large"), set_("after"))["workflowId"]


def run_failed(stack, _receiver):
    return stack.api.run(set_("a"), code("fails", "raise ValueError"), set_("b"))["workflowId"]


def run_cancelled_while_waiting(stack, _receiver):
    run = stack.api.waiting(stack.api.start(stack.api.automation(wait("pause", seconds=600))))
    return stack.api.ok("POST", f"/v1/runs/{run['id']}/cancel")["workflowId"]


def run_with_an_internal_error(stack, _receiver):
    return break_a_run(stack)["workflowId"]


def job_failed(stack, _receiver):
    return stack.api.job(main("raise ValueError"))["workflowId"]


def job_expired(stack, receiver):
    return miss_a_start(stack.api, receiver)["workflowId"]


def job(stack, _receiver):
    return stack.api.job(main("return 1"))["workflowId"]


def job_that_was_ready(stack, receiver):
    return job(stack, receiver)


def job_that_was_brief(stack, _receiver):
    return brief_template(stack)[1]["workflowId"]


def job_cancelled_in_its_local_activity(stack, receiver):
    receiver.hold("/local")
    job = stack.api.start_job(brief_template(stack)[0], {"url": f"{receiver.url}/local"})
    receiver.wait_for("/local")
    stack.temporal(lambda client: client.get_workflow_handle(job["workflowId"]).cancel())
    assert stack.api.finish(job)["status"] == "CANCELLED"
    return job["workflowId"]


def job_waiting_for_its_time_and_its_bucket(stack, receiver):
    gate, api = receiver.hold("/holder"), stack.api
    name = api.template(
        main(f"api.http.get('{receiver.url}/holder')"), options={"concurrency": {"key": "one"}}
    )
    api.start_job(name)
    job = api.start_job(name, scheduledFor=later(2))
    until(
        lambda: (
            sum(e.HasField("marker_recorded_event_attributes") for e in stack.history(job).events)
            > 2
        )
    )
    gate.set()
    return job["workflowId"]


def job_cancelled_while_waiting(stack, _receiver):
    job = stack.api.start_job(stack.api.template(main("pass")), scheduledFor=later(600))
    until(lambda: stack.history(job).events[-1].HasField("timer_started_event_attributes"))
    return stack.api.act(job, "cancel")["workflowId"]


def latest(stack, query):
    async def ids(client):
        return [each.id async for each in client.list_workflows(query)]

    return until(lambda: stack.temporal(ids), 90)[0]


def errand_put_off(stack, _receiver):
    type_ = stack.api.subscribe(
        {"automation": stack.api.automation(set_("a"))}, debounce={"seconds": 1}
    )
    for _ in range(2):
        stack.api.publish(type_)
    return latest(stack, "WorkflowId STARTS_WITH 'flush-group'")


def errand_run_locally(stack, _receiver):
    target = {"automation": stack.api.automation(set_("a"))}
    type_ = stack.api.subscribe(target)
    owner = stack.api.account("ServiceAccount", grants=[f"event-type:{type_}:write"])
    run = stack.api.run(code("publish", f"api.publish_event('{type_}')"), owner=owner.name)
    assert run["status"] == "FINISHED", run
    return latest(stack, "WorkflowId STARTS_WITH 'fan-out'")


def delivery_retried(stack, receiver):
    receiver.routes["/down"] = Reply(status=503)
    return stack.api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/down", "maxRetries": 1})[
        "workflowId"
    ]


def delivery_failed(stack, receiver):
    receiver.routes["/gone"] = Reply(status=410)
    return stack.api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/gone"})["workflowId"]


def delivery_cancelled_in_temporal(stack, receiver):
    workflow_id = waiting_delivery(stack.api, receiver)["workflowId"]
    stack.temporal(lambda client: client.get_workflow_handle(workflow_id).cancel())
    return workflow_id


def delivery_with_an_internal_error(stack, receiver):
    return break_a_delivery(stack, receiver)["workflowId"]


def firing(stack, _receiver):
    stack.api.automation(set_("a"), trigger={"mode": "schedule", "cron": "* * * * *"})
    return latest(stack, "WorkflowType = 'Firing'")


def poll(stack, receiver):
    trigger = {"mode": "app", "provider": "polling", "poll": {"request": {"url": receiver.url}}}
    stack.api.automation(set_("a"), trigger=trigger)
    return latest(stack, "WorkflowType = 'Poll'")


def reconciler(stack, _receiver):
    until(lambda: len(stack.history({"workflowId": "stepwell-reconciler"}).events) > 20)
    return "stepwell-reconciler"


SCENARIOS = [
    run_chain,
    run_of_brief_steps,
    run_branches,
    run_that_brought_its_plan,
    run_cancelled_in_temporal,
    run_started_in_temporal,
    run_waiting_for_a_timer_and_a_child,
    run_queued_and_then_continued,
    run_moved_to_its_lane,
    delivery_moved_to_its_lane,
    run_retried_from_a_step,
    run_that_proved_heavy,
    run_failed,
    run_cancelled_while_waiting,
    run_with_an_internal_error,
    job,
    job_that_was_ready,
    job_that_was_brief,
    job_cancelled_in_its_local_activity,
    job_failed,
    job_expired,
    job_waiting_for_its_time_and_its_bucket,
    job_cancelled_while_waiting,
    errand_put_off,
    errand_run_locally,
    delivery_retried,
    delivery_failed,
    delivery_cancelled_in_temporal,
    delivery_with_an_internal_error,
    poll,
    firing,
    reconciler,
]


def record(stack, receiver, scenario, file):
    """A scenario gives a workflow's id, or that and the id of one of its executions."""
    given = scenario(stack, receiver)
    id_, run_id = given if isinstance(given, tuple) else (given, None)
    workflow = {"workflowId": id_}
    until(lambda: scenario is reconciler or stack.workflow_status(workflow) != "RUNNING")
    fetched = stack.temporal(lambda c: c.get_workflow_handle(id_, run_id=run_id).fetch_history())
    history = json.loads(fetched.to_json(), object_hook=without_host_names)
    file.write_text(json.dumps(history, separators=(",", ":")) + "\n")


def without_host_names(fields):
    if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
        fields["name"] = "sticky"
    return {key: value for key, value in fields.items() if key not in ("identity", "stackTrace")}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder, "data")).start()
        receiver = Receiver()
        try:
            for scenario in SCENARIOS:
                file = HISTORIES / f"{scenario.__name__.replace('_', '-')}.json"
                if not file.exists():
                    record(stack, receiver, scenario, file)
        finally:
            receiver.close()
            stack.stop()
