"""Each path from one account's work to another's. The receiver sees what the work really had."""

import json
from types import SimpleNamespace

import pytest

from tests.support.api import unique
from tests.support.data import Database, Project
from tests.support.hooks import Hook
from tests.support.model import Model, ask, calls, says
from tests.support.receiver import Reply
from tests.support.steps import (
    approval,
    call,
    code,
    for_each,
    http,
    job_step,
    main,
    set_,
    wait,
    where,
)
from tests.support.tools import connect, error_of, tool
from tests.support.waiting import until

KEY = "sk-live-0f3a9c71"
ECHOED = "{{steps.echo.output.body.key}}"


@pytest.fixture(scope="module")
def other(stack):
    return stack.api.account(roles=["AUTOMATION_ADMIN"])


@pytest.fixture
def secret(api):
    return api.secret(KEY)


@pytest.fixture
def echo(receiver, secret):
    """A step that sends the key to a service which repeats it."""
    receiver.routes["/echo"] = lambda request: Reply({"key": request.headers["x-key"]})
    return http("echo", f"{receiver.url}/echo", headers={"x-key": f"{{{{secrets.{secret}}}}}"})


@pytest.fixture
def event(api, echo):
    type_ = unique("CUSTOM_KEY")

    def publish():
        step = tool("tell", "event.publish", {"type": type_, "message": {"key": ECHOED, "n": 1}})
        return api.run(echo, step).output("tell")[0]["id"]

    return SimpleNamespace(type=type_, publish=publish)


def report(receiver, path, value):
    return http("report", receiver.url + path, method="POST", body={"got": value})


def got(receiver, path, number=1):
    receiver.wait_for(path, number)
    return receiver.to(path)[number - 1].json["got"]


def reporting_job(receiver, path):
    return main(f"api.http.post('{receiver.url}{path}', body={{'got': api.input('key')}})")


@pytest.mark.parametrize(
    "grouping", [{}, {"debounce": {"seconds": 1}}, {"batch": {"size": 1, "seconds": 1}}]
)
def test_only_the_publisher_s_own_subscription_gets_the_key(api, other, receiver, event, grouping):
    for account, path in ((other, "/other"), (api, "/own")):
        target = {"operation": {"sendWebhook": {"url": receiver.url + path}}}
        account.subscribe(target, type=event.type, **grouping)
    event.publish()
    receiver.wait_for("/own")
    receiver.wait_for("/other")
    assert KEY in receiver.to("/own")[0].body.decode()
    assert '"key":"***"' in receiver.to("/other")[0].body.decode().replace(" ", "")


def test_a_replay_leaves_the_key_with_the_account_that_published_it(api, other, receiver, event):
    id_ = event.publish()
    for account, path in ((other, "/other"), (api, "/own")):
        name = account.automation(report(receiver, path, "{{trigger.message.key}}"))
        account.subscribe({"automation": name}, type=event.type)
    other.ok("POST", f"/v1/event-history/{id_}/replay")
    assert (got(receiver, "/own"), got(receiver, "/other")) == (KEY, "***")


def test_another_account_s_filter_cannot_test_guesses_at_the_key(api, other, event):
    guess = where("message.key", "startsWith", KEY[:9])
    for account in (other, api):
        target = {"automation": account.automation(set_("a"))}
        account.subscribe(
            target, type=event.type, filter=guess, name=f"{account.name}-{unique('on')}"
        )
    shown = api.get(f"/v1/event-history/{event.publish()}", wait=60)
    statuses = {
        each["subscription"].startswith("admin"): each["status"] for each in shown["targets"]
    }
    assert statuses == {True: "STARTED", False: "SKIPPED"}


def test_a_subscription_that_starts_another_owner_s_run_keeps_the_key(api, other, receiver, event):
    name = other.automation(report(receiver, "/other", "{{trigger.message.key}}"))
    api.subscribe({"automation": name}, type=event.type)
    event.publish()
    assert got(receiver, "/other") == "***"


@pytest.mark.parametrize("is_early", [False, True])
def test_a_wait_step_gets_and_matches_the_key_only_in_its_own_account(
    api, other, receiver, event, is_early
):
    gate = receiver.hold("/gate")

    def start(account, path, match):
        awaited = wait("heard", event={"type": event.type, "match": match})
        tell = report(receiver, path, "{{steps.heard.output.message.key}}")
        name = account.automation(http("gate", f"{receiver.url}/gate"), awaited, tell)
        return account.start(name)

    runs = [
        start(other, "/guess", {"message.key": KEY}),
        start(other, "/other", {"message.n": 1}),
        start(api, "/own", {"message.key": KEY}),
    ]
    if not is_early:
        gate.set()
        for run in runs:
            api.waiting(run)
    api.get(f"/v1/event-history/{event.publish()}", wait=60)
    gate.set()
    assert (got(receiver, "/own"), got(receiver, "/other")) == (KEY, "***")
    assert api.waiting(runs[0]).step("heard")["status"] == "WAITING"
    api.ok("POST", f"/v1/runs/{runs[0]['id']}/cancel")


def test_a_called_automation_gets_the_key_only_if_it_has_the_same_owner(api, other, receiver, echo):
    bucket = {"key": unique("b") + "/{{trigger.key}}"}
    names = [
        account.automation(report(receiver, path, "{{trigger.key}}"), concurrency=bucket)
        for account, path in ((api, "/own"), (other, "/other"))
    ]
    api.run(echo, *(call(f"c{n}", name, input={"key": ECHOED}) for n, name in enumerate(names)))
    assert (got(receiver, "/own"), got(receiver, "/other")) == (KEY, "***")
    assert KEY not in json.dumps([api.runs_of(name) for name in names])


def test_an_agent_s_tool_of_another_owner_does_not_get_the_key(api, other, receiver, echo):
    name = other.automation(report(receiver, "/other", "{{trigger.key}}"))
    model = Model(receiver, calls((name, {"key": KEY})), says("Done."))
    agent = model.agent(api, tools=[{"automation": name}])
    assert api.run(echo, ask("ask", agent, prompt=f"Use {ECHOED}."))["status"] == "FINISHED"
    assert got(receiver, "/other") == "***"
    assert KEY not in json.dumps(model.requests[0])


@pytest.mark.parametrize("options", [{}, {"hideRequest": True}])
def test_a_job_gets_the_key_only_if_it_is_the_same_account_s_work(
    api, other, receiver, echo, options
):
    templates = [
        api.template(reporting_job(receiver, "/own"), options=options),
        other.template(reporting_job(receiver, "/other"), options=options),
        api.template(reporting_job(receiver, "/service"), options=options, principal=api.runner()),
    ]
    api.run(
        echo, *(job_step(f"j{n}", name, input={"key": ECHOED}) for n, name in enumerate(templates))
    )
    assert [got(receiver, path) for path in ("/own", "/other", "/service")] == [KEY, "***", "***"]


def test_a_result_and_an_error_come_back_masked_to_another_account(api, other, receiver, echo):
    giving = api.automation(echo, set_("give", {"key": ECHOED}))
    failing = api.automation(echo, code("fail", "raise ValueError(api.items[0]['body']['key'])"))
    other.run(call("c", giving), report(receiver, "/other", "{{steps.c.output.key}}"))
    api.run(call("c", giving), report(receiver, "/own", "{{steps.c.output.key}}"))
    assert (got(receiver, "/own"), got(receiver, "/other")) == (KEY, "***")
    assert "ValueError: ***" in error_of(other.run(call("c", failing)), "c")


def test_a_new_owner_gets_no_key_from_a_retry_a_marker_or_the_backlog(api, other, receiver, echo):
    remember = code(
        "remember", "api.idempotency.put('k', api.items[0]['body']['key'])\nreturn api.items * 2"
    )
    each = for_each("each", report(receiver, "/item", "{{item.body.key}}"), maxItems=1)
    name = api.automation(echo, remember, each, code("last", "raise ValueError('Not yet')"))
    failed = api.start(name, wait=120)
    assert got(receiver, "/item") == KEY

    tell = report(receiver, "/retry", [ECHOED, "{{steps.last.output.key}}"]) | {"id": "tell"}
    recall = code("last", "return {'key': api.idempotency.get('k')}")
    api.automation(echo, remember, each, recall, tell, name=name, owner=other.name)
    other.retry(failed, definition="current")
    assert got(receiver, "/retry") == ["***", "***"]
    other.automation(each, name=name)
    other.start(name, [], wait=120)
    assert got(receiver, "/item", 2) == "***"


def test_a_borrowed_connection_does_not_give_away_even_a_short_key(api, receiver):
    receiver.routes["/echo"] = lambda request: Reply({"key": request.headers["authorization"]})
    link = connect(api, receiver.url, key="k3y")
    borrower = api.account(roles=["AUTOMATION_ADMIN"], grants=[f"connection:{link}:run"])
    echo = tool("echo", "http", {"url": f"{receiver.url}/echo"}, link)
    borrower.run(echo, report(receiver, "/other", ECHOED))
    assert got(receiver, "/other") == "Bearer ***"


def test_a_resent_webhook_goes_only_where_it_went_and_shows_no_key(api, other, receiver, echo):
    receiver.routes["/out"] = lambda request: Reply(request.json)
    send = tool("send", "webhook.send", {"url": f"{receiver.url}/out", "body": {"got": ECHOED}})
    path = f"/v1/webhooks/{api.run(echo, send).output('send')[0]['id']}"
    first = other.get(path, wait=60)
    second = other.get(f"/v1/webhooks/{other.ok('POST', f'{path}/resend')['id']}", wait=60)
    assert got(receiver, "/out") == got(receiver, "/out", 2) == KEY
    assert second["request"]["body"] == {"got": "***"}
    assert KEY not in json.dumps([first, second])


def test_no_row_stored_file_or_project_takes_the_key(api, echo):
    table, project = Database(api, {"note": "text", "scan": "file"}), Project(api)
    content = "'key=' + api.items[0]['body']['key']"
    row = f"{{'scan': api.files.create('a.txt', {content})}}"
    writes = [
        code("write", f"api.database.insert('{table.name}', {row})"),
        table.step("write", "insert", values={"note": ECHOED}),
        code("write", f"api.storage.write('{unique('notes')}', {content})"),
        code("write", f"api.storage.write({content}, 'text')"),
        code(
            "write",
            f"api.files.save('{project.name}', 'a.txt', api.files.create('a.txt', {content}))",
        ),
    ]
    for write in writes:
        error = error_of(api.run(echo, write), "write")
        assert "a secret" in error
        assert KEY not in error
    assert (table.rows(), project.paths()) == ([], [])


def test_a_file_that_holds_the_key_opens_only_for_the_same_account(api, other, echo):
    reading = code("read", "return {'size': len(api.files.read(api.items[0]['file']))}")
    own, others = (api.automation(reading, owner=name) for name in ("admin", other.name))

    def pass_on(content, callee):
        make = code("make", f"return {{'file': api.files.create('a.txt', {content})}}")
        return api.run(echo, make, call("child", callee))

    key = "api.items[0]['body']['key']"
    assert pass_on(key, own).output("child") == [{"size": len(KEY)}]
    assert pass_on("'plain'", others).output("child") == [{"size": 5}]
    assert pass_on(key, others)["status"] == "ERROR"
    assert "holds another account's secret" in error_of(api.runs_of(others)[-1], "read")


def test_an_approver_and_a_webhook_s_caller_read_the_mask(api, other, echo):
    run = api.start(api.automation(echo, approval("ok", other.name, message=f"Use {ECHOED}?")))
    [asked] = until(lambda: other.get("/v1/approvals")["items"])
    assert asked["message"] == "Use ***?"
    assert KEY not in json.dumps(other.get("/v1/me/messages"))
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")

    hook = Hook(api, {"mode": "webhook", "response": {"key": ECHOED}}, echo)
    assert hook.post(json={}, params={"wait": 60}).json()["response"] == {"key": "***"}
