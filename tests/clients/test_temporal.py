"""Starts that reach Temporal with no Stepwell code on the way."""

import json
import os
import subprocess

import httpx
import pytest

from stepwell.local import installing
from tests.support.api import unique
from tests.support.steps import code, main

EXACT = {"z": 8202522731445525542, "a": "a\0b"}


def by_command(stack, type_, *arguments, workflow_id=None):
    """What the workflow returned, or else its failure's message."""
    done = subprocess.run(
        [
            *(installing.TEMPORAL.require(), "workflow", "execute", "--output", "json"),
            *("--address", stack.client["temporalAddress"], "--task-queue", "stepwell"),
            *("--type", type_, "--workflow-id", workflow_id or unique("direct")),
            *(word for each in arguments for word in ("--input", json.dumps(each))),
        ],
        capture_output=True,
        env={"PATH": os.defpath, "HOME": str(stack.folder)},
        timeout=60,
        check=False,
    )
    answer = json.loads(done.stdout)
    assert (done.returncode == 0) == (answer["status"] == "COMPLETED"), done.stderr
    return answer.get("result") or failure_in(answer["closeEvent"])


def by_http(stack, type_, *arguments, workflow_id=None):
    workflows = f"{stack.client['temporalHttp']}/api/v1/namespaces/default/workflows"
    url = f"{workflows}/{workflow_id or unique('direct')}"
    body = {"workflowType": {"name": type_}, "taskQueue": {"name": "stepwell"}, "input": arguments}
    query = {
        "waitNewEvent": True,
        "historyEventFilterType": "HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT",
    }
    with httpx.Client(trust_env=False, timeout=60) as http:
        http.post(url, json=body).raise_for_status()
        [event] = http.get(f"{url}/history", params=query).json()["history"]["events"]
    completed = event.get("workflowExecutionCompletedEventAttributes")
    return completed["result"][0] if completed else failure_in(event)


def failure_in(event):
    return event["workflowExecutionFailedEventAttributes"]["failure"]["message"]


@pytest.fixture(params=[by_command, by_http], ids=["command", "http"])
def execute(request, stack):
    return lambda *arguments, **options: request.param(stack, *arguments, **options)


def test_a_job_runs_as_its_templates_service_account(execute, api):
    runner = api.runner()
    source = main("return [api.current_user().name, api.input()]")
    ending = execute("Job", {"template": api.template(source, principal=runner), "input": EXACT})
    job = api.get(f"/v1/jobs/{ending['id']}")
    assert (ending["status"], job["initiator"], job["origin"]) == ("FINISHED", None, "temporal")
    assert job["result"] == [runner["name"], EXACT]


def test_an_inputs_keys_keep_their_order(stack, api):
    """Temporal's HTTP API sorts them before Stepwell sees them."""
    template = api.template(main("return list(api.input())"))
    ending = by_command(stack, "Job", {"template": template, "input": EXACT})
    assert api.get(f"/v1/jobs/{ending['id']}")["result"] == ["z", "a"]


def test_a_run_acts_as_its_automations_owner_and_an_id_can_be_used_again(execute, api):
    owner, workflow_id = api.account(roles=["AUTOMATION_RUNNER"]), unique("nightly")
    name = api.automation(code("who", "return {'as': api.current_user().name}"), owner=owner.name)
    for _ in range(2):
        execute("AutomationRun", {"automation": name, "input": EXACT}, workflow_id=workflow_id)
    assert [(run.output("who"), run["input"]) for run in api.runs_of(name)] == [
        ([{"as": owner.name}], EXACT)
    ] * 2


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], 'takes one argument: {"template": NAME, "input": …}'),
        ([{"template": "absent"}, {"day": 1}], "takes one argument"),
        (['{"template": "absent"}'], "takes one argument"),
        ([{"template": "absent", "inputs": {}}], 'unknown key "inputs". Did you mean "input"?'),
        ([{"automation": "absent"}], 'unknown key "automation"'),
        ([{"template": 5}], '"template" must be text'),
        ([{"template": "absent", "input": "{}"}], "JSON inside a string"),
        ([{"template": "absent"}], 'There is no job template "absent"'),
    ],
)
def test_bad_input_fails_the_workflow_with_the_cause(execute, arguments, expected):
    assert expected in execute("Job", *arguments)


@pytest.mark.parametrize("plan", [5, [], [{"id": "a", "after": [{"source": "absent"}]}]])
def test_a_plan_that_is_no_graph_fails_the_workflow(execute, plan):
    assert "No run belongs" in execute("AutomationRun", {"id": "mine", "plan": plan})


def test_a_template_that_runs_as_its_caller_refuses(execute, api):
    name = api.template(main("return 1"), principal={"mode": "caller"})
    assert "runs as its caller, so use the API" in execute("Job", {"template": name})
