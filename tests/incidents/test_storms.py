"""Handlers that fail, and cycles. Each has an installation to itself, since it hears everything."""

import hmac
from uuid import uuid4

import pytest

from tests.deploy.installation import Installation
from tests.support.api import unique
from tests.support.hooks import SignedHook
from tests.support.incidents import incidents_of, open_incident
from tests.support.receiver import Reply
from tests.support.steps import approval, call, code, for_each, http, main, set_
from tests.support.waiting import until

FAILING = code("alert", "raise ValueError('the pager is down')")


@pytest.fixture(scope="module")
def installation(stack, tmp_path_factory):
    installation = Installation(stack, tmp_path_factory.mktemp("storms") / "it").start()
    yield installation
    installation.kill()


@pytest.fixture
def api(installation):
    yield installation.api
    for each in installation.api.get("/v1/events")["items"]:
        installation.api.ok("DELETE", f"/v1/events/{each['name']}")


def until_quiet(installation):
    busy = " UNION ALL ".join(
        f"SELECT FROM {table} WHERE finished_at IS NULL"
        for table in ("runs", "jobs", "deliveries", "events")
    )
    until(lambda: not installation.sql(f"{busy} UNION ALL SELECT FROM errands"), 200)


def handler(api, *steps, type="RUN_ERROR", **fields):
    """An automation and its subscription, which have the same name."""
    name = api.automation(*steps)
    api.subscribe({"automation": name}, type=type, name=name, **fields)
    return name


def publishing(type_):
    return f"api.publish_event('{type_}', {{}})"


def publisher(api):
    return api.account(grants=["event-type:*:write", "automation:*:run"]).name


def count_runs(api, *names):
    return sum(len(api.runs_of(name)) for name in names)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_one_failure_with_n_failing_handlers_makes_n_squared_runs(installation, api, number):
    handlers = [handler(api, FAILING) for _ in range(number)]
    api.run(FAILING)
    until_quiet(installation)
    assert count_runs(api, *handlers) == number**2
    counts = [[each["count"] for each in incidents_of(api, name)] for name in handlers]
    assert counts == [[number - 1] if number > 1 else []] * number


def test_a_failing_handlers_incident_is_heard_and_ends_with_its_next_success(installation, api):
    first, _ = handler(api, FAILING), handler(api, FAILING)
    pager = handler(api, set_("page"), type="INCIDENT_OPENED")
    api.run(FAILING)
    until_quiet(installation)
    assert count_runs(api, pager) == 2
    assert "the pager is down" in open_incident(api, first, "handler")["error"]["message"]
    api.start(api.automation(set_("mended"), name=first), wait=60)
    assert incidents_of(api, first, open=True) == []


def test_job_handlers_are_bounded_too_across_their_retries(installation, api):
    failing = main("raise ValueError")
    retry = {"enabled": True, "maxAttempts": 2, "minBackoff": 0.01}
    template = api.template(failing, options={"retry": retry})
    api.subscribe({"jobTemplate": template}, type="JOB_ERROR")
    api.job(failing)
    until_quiet(installation)
    assert len(api.get("/v1/jobs", template=template)["items"]) == 2


def test_a_handler_that_retries_the_failed_run_through_the_api_does_so_once(installation, api):
    authorization = {"Authorization": f"Bearer {{{{secrets.{api.secret(api.key)}}}}}"}
    url = f"{api.url}/v1/runs/{{{{trigger.message.runId}}}}/retry"
    handler(api, http("retry", url, method="POST", headers=authorization, body={}))
    failing = api.run(FAILING)
    until_quiet(installation)
    assert count_runs(api, failing["automation"]) == 2


def test_a_recursive_subscription_hears_its_own_work_down_to_the_depth_limit(installation, api):
    name = handler(api, FAILING, recursive=True)
    api.run(FAILING)
    until_quiet(installation)
    assert count_runs(api, name) == 32
    assert open_incident(api, name, "cycle")["kind"] == "Event"


def test_a_cycle_that_doubles_is_stopped_after_1000_reentries(installation, api):
    type_, names = unique("CUSTOM_LOOP"), [unique("loop") for _ in range(2)]
    for name in names:
        api.subscribe({"operation": {"publishEvent": {"type": type_}}}, type=type_, name=name)
    steps = approval("go", "admin"), code("tell", publishing(type_))
    root = api.waiting(api.start(api.automation(*steps, owner=publisher(api))))
    # As if other branches from this root had gone round already, which would take a minute.
    installation.sql("INSERT INTO cycle_counts VALUES ($1, 960)", root["id"])
    api.ok("POST", f"/v1/approvals/{root.step('go')['detail']['approvalId']}/approve", {})
    until_quiet(installation)
    # Besides the re-entries, each level has one first visit for each subscription.
    assert 40 < len(installation.sql("SELECT FROM events WHERE type = $1", type_)) <= 41 + 2 * 32
    counted = "SELECT reentries FROM cycle_counts WHERE root_id = $1"
    assert installation.sql(counted, root["id"])[0][0] == 1000
    incident = open_incident(api, names[0], "cycle")
    assert incident["needsOperator"]
    assert "1,000 times" in incident["error"]["message"]


def test_an_automation_that_calls_itself_is_stopped_with_an_incident(installation, api):
    name = api.automation(set_("a"))
    api.automation(call("again", name), name=name)
    assert api.start(name, {}, wait=120)["status"] == "ERROR"
    assert "depth 33" in open_incident(api, name, "cycle")["error"]["message"]


def test_fan_out_that_never_comes_round_is_not_counted(installation, api):
    type_ = api.subscribe({"automation": (leaf := api.automation(set_("a")))})
    before = installation.sql("SELECT * FROM cycle_counts")
    each = for_each("each", code("tell", publishing(type_)), call("child", leaf))
    api.run(each, input=[1, 2, 3], owner=publisher(api))
    until_quiet(installation)
    assert count_runs(api, leaf) == 6
    assert installation.sql("SELECT * FROM cycle_counts") == before


def test_a_failures_message_goes_only_to_a_subscriber_who_may_read_the_run(
    installation, api, receiver
):
    receiver.routes["/ledger"] = Reply(status=404)
    failing = api.automation(set_("first"), http("post", f"{receiver.url}/ledger"))
    grants = ["event-type:RUN_ERROR:run", "webhook:127.0.0.1:write"]
    accounts = {
        "/stranger": api.account(grants=grants),
        "/reader": api.account(grants=[*grants, f"automation:{failing}:read"]),
    }
    for path, account in accounts.items():
        target = {"operation": {"sendWebhook": {"url": receiver.url + path}}}
        api.subscribe(target, type="RUN_ERROR", owner=account.name)
    run = api.start(failing, wait=60)
    until_quiet(installation)
    public = {
        "runId": run["id"],
        "automation": failing,
        "step": "post",
        "errorCode": "step_failed",
        "url": f"{api.url}/runs/{run['id']}",
    }
    whole = public | {"errorMessage": run["error"]["message"]}
    for (path, account), expected in zip(accounts.items(), (public, whole), strict=True):
        assert [each.json["message"] for each in receiver.to(path)] == [expected]
        [listed] = account.get("/v1/event-history", metadata=f"runId={run['id']}")["items"]
        assert listed["message"] == expected
        assert account.get(f"/v1/event-history/{listed['id']}")["message"] == expected


def test_a_jobs_failure_carries_its_message_and_its_page(api):
    job = api.job(main("raise ValueError('no rates')"))
    [event] = api.get("/v1/event-history", metadata=f"jobId={job['id']}")["items"]
    assert event["message"]["errorMessage"] == job["error"]["message"]
    assert event["message"]["url"] == f"{api.url}/jobs/{job['id']}"


def test_the_incident_names_no_cause_that_has_no_id(api):
    hook, content = SignedHook(api), b"{}"
    signature = hmac.new(b"the right secret", content, "sha256").hexdigest()
    too_deep = {"Stepwell-Cause": f"run:{uuid4()};depth=33", "X-GitHub-Event": "push"}
    hook.post(too_deep | {"X-Hub-Signature-256": f"sha256={signature}"}, content=content)
    message = open_incident(api, hook.name, "cycle")["error"]["message"]
    assert message.startswith("A start was refused. This start is at depth 33")
