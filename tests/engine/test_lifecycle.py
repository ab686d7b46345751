"""Starting, cancelling, and starts made in Temporal."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from temporalio.client import WorkflowFailureError

from tests.support.api import unique
from tests.support.steps import for_each, http, main, set_
from tests.support.waiting import until


def test_twenty_simultaneous_starts_with_one_key_make_one_run(api, receiver):
    name, key = api.automation(http("post", receiver.url)), {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(20) as pool:
        runs = list(pool.map(lambda _: api.start(name, {"n": 1}, 60, key), range(20)))
    assert len({run["id"] for run in runs}) == len(receiver.requests) == 1
    assert len(api.get("/v1/runs", automation=name)["items"]) == 1
    other = api.send("POST", f"/v1/automations/{name}/runs", {"input": {"n": 2}}, key)
    assert other.status_code == 409


def test_a_run_keeps_the_definition_that_it_started_with(api, receiver):
    gate = receiver.hold("/")
    name = api.automation(http("wait", receiver.url), http("next", f"{receiver.url}/old"))
    run = api.start(name)
    receiver.wait_for("/")
    api.automation(http("next", f"{receiver.url}/new"), name=name)
    gate.set()
    assert api.finish(run).statuses == {"wait": "FINISHED", "next": "FINISHED"}
    assert list(receiver.counts()) == ["/", "/old"]


@pytest.mark.parametrize("how", ["api", "cancel", "terminate"])
def test_a_run_that_is_stopped_starts_nothing_more(stack, api, receiver, how):
    gate = receiver.hold("/item")
    each = for_each("each", http("get", f"{receiver.url}/item"), concurrency=1)
    run = api.start(api.automation(set_("first"), each, http("last", receiver.url)), [1, 2, 3])
    run_path = f"/v1/runs/{run['id']}"
    receiver.wait_for("/item")
    if how == "api":
        assert api.ok("POST", f"{run_path}/cancel")["status"] == "CANCELLED"
    else:
        stack.temporal(lambda client: getattr(client.get_workflow_handle(run["workflowId"]), how)())
    run = api.finish(run, 30)
    gate.set()
    until(lambda: stack.workflow_status(run) != "RUNNING")
    assert run["status"] == "CANCELLED"
    assert api.get(run_path).statuses == {
        "first": "FINISHED",
        "each": "CANCELLED",
        "last": "SKIPPED",
    }
    assert len(receiver.requests) == 1


def test_a_finished_run_cannot_be_cancelled(api):
    response = api.send("POST", f"/v1/runs/{api.run(set_('a'))['id']}/cancel")
    assert (response.status_code, response.json()["detail"]) == (
        409,
        "The run has ended already, as FINISHED.",
    )


def test_a_reset_workflow_repeats_no_finished_step(stack, api, receiver):
    gate = receiver.hold("/second")
    # The second is not brief, so the history has a point to go back to while it is held.
    second = http("b", f"{receiver.url}/second", timeout=60)
    run = api.start(api.automation(http("a", f"{receiver.url}/first"), second))
    receiver.wait_for("/second")
    stack.reset(run)
    gate.set()
    assert api.finish(run)["status"] == "FINISHED"
    assert receiver.counts() == {"/first": 1, "/second": 1}


def execute(stack, type_, *arguments):
    return stack.temporal(
        lambda c: c.execute_workflow(
            type_, args=arguments, id=unique("direct"), task_queue="stepwell"
        )
    )


def test_a_temporal_client_starts_runs_and_jobs(stack, api):
    name = api.automation(set_("copy", {"n": "{{trigger.n}}"}))
    ending = execute(stack, "AutomationRun", {"automation": name, "input": {"n": 1}})
    run = api.get(f"/v1/runs/{ending['id']}")
    assert (ending["status"], run.output("copy"), run["cause"]["type"]) == (
        "FINISHED",
        [{"n": 1}],
        "temporal",
    )
    query = f"StepwellDefinition = 'automation/{name}'"
    until(lambda: stack.temporal(lambda client: client.count_workflows(query)).count == 1)
    ending = execute(
        stack, "Job", {"template": api.template(main("return api.input()")), "input": {"n": 2}}
    )
    assert api.get(f"/v1/jobs/{ending['id']}")["result"] == {"n": 2}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "takes one argument"),
        (["text"], "takes one argument"),
        ([{"automation": "absent"}], 'There is no automation "absent"'),
        ([{"automation": "absent", "input": 5}], "must be a JSON object or list"),
        ([{"id": "nonsense"}], "No run belongs"),
    ],
)
def test_a_bad_argument_fails_the_workflow_with_the_cause(stack, arguments, expected):
    with pytest.raises(WorkflowFailureError) as raised:
        execute(stack, "AutomationRun", *arguments)
    assert expected in raised.value.cause.message


def test_an_automation_that_starts_itself_is_stopped_past_depth_32(api):
    name, key = unique("flow"), api.secret(api.key)
    again = http(
        "again",
        f"{api.url}/v1/automations/{name}/runs",
        method="POST",
        headers={"Authorization": f"Bearer {{{{secrets.{key}}}}}"},
    )
    first = api.start(api.automation(again, name=name))
    [last] = until(lambda: api.get("/v1/runs", automation=name, status="ERROR")["items"])
    runs = api.get("/v1/runs", automation=name)["items"][::-1]
    assert [run["depth"] for run in runs] == list(range(33))
    assert (runs[0]["cause"], runs[1]["cause"]) == (
        {"type": "api", "id": None},
        {"type": "run", "id": first["id"]},
    )
    assert (
        "the limit is 32"
        in api.get(f"/v1/runs/{last['id']}").step("again")["output"][0]["body"]["detail"]
    )


def test_a_run_keeps_the_definition_that_it_ran(api):
    run = api.run(set_("first"))
    api.automation(set_("second"), name=run["automation"])
    assert api.get(f"/v1/runs/{run['id']}/definition")["definition"]["steps"] == [set_("first")]
