import io
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from stepwell import client as stepwell
from stepwell.client import Status
from tests.support.api import unique
from tests.support.incidents import an_incident
from tests.support.receiver import Reply
from tests.support.steps import approval, for_each, http, main, set_

EXACT = {"z": 8202522731445525542, "a": "a\0b", "m": "\ud800é"}


def test_a_job_is_started_followed_and_listed(client, api, receiver):
    gate = receiver.hold("/gate")
    source = f"print('one')\napi.http.get('{receiver.url}/gate')\nprint('two')\nreturn api.input()"
    template = api.template(main(source))
    job = client.jobs.start(template, EXACT, idempotency_key="ünique")
    lines = client.jobs.logs(job, follow=True)
    assert next(lines).text == "one"
    with pytest.raises(TimeoutError, match="is still PROCESSING"):
        client.jobs.wait(job, timeout=0)
    gate.set()
    assert [line.text for line in lines] == ["two"]
    assert json.dumps(client.jobs.wait(job.id).result) == json.dumps(EXACT)
    assert client.jobs.start(template, EXACT, idempotency_key="ünique").id == job.id
    listed = client.jobs.list(template=template, status=Status.FINISHED, since=job.created_at)
    assert [each.id for each in listed] == [job.id]


def test_jobs_are_cancelled_hurried_and_retried(client, api):
    retry = {"enabled": True, "maxAttempts": 2, "minBackoff": 0}
    template = api.template(main("assert api.job.attempt == 3"), options={"retry": retry})
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    first, second = (client.jobs.start(template, scheduled_for=tomorrow) for _ in range(2))
    assert (first.scheduled_for, client.jobs.cancel(first).status) == (tomorrow, Status.CANCELLED)
    last = client.jobs.wait_for_last_attempt(client.jobs.run_now(second))
    assert (last.attempt, last.status) == (2, Status.ERROR)
    assert client.jobs.wait(client.jobs.retry(last)).status is Status.FINISHED


def test_a_run_is_watched_approved_and_retried(client, api):
    name = api.automation(for_each("each", set_("inner")), approval("ask", "admin"))
    states = client.runs.watch(run := client.runs.start(name, [{"n": 1}]))
    assert any(state.status is Status.WAITING for state in states)
    [asked] = (each for each in client.approvals.list() if each.run_id == run.id)
    client.approvals.approve(asked, "fine")
    assert [*states][-1].step("ask").branch == "approved"
    assert client.approvals.get(asked.id).decision["comment"] == "fine"
    assert [step.output for step in client.runs.steps(run, "each/0")] == [[{"from": "inner"}]]
    again = client.runs.retry(run, from_step="ask")
    assert client.runs.cancel(again).step("each").reused
    assert [each.retry_of for each in client.runs.list(automation=name)] == [run.id, None]


def test_events_and_webhooks_are_sent_and_sent_again(client, api, receiver):
    type_ = api.subscribe({"automation": api.automation(http("tell", f"{receiver.url}/told"))})
    event = client.events.publish(type_, {"n": 1}, metadata={"order": 7})
    client.events.publish(type_, metadata={"order": 8})
    assert client.runs.wait(event.targets[0].started).status is Status.FINISHED
    replay = client.events.wait(client.events.replay(event))
    found = client.events.list(type=type_, metadata={"order": 7})
    assert [each.id for each in found] == [replay.id, event.id]

    receiver.routes["/hook"] = Reply(status=500)
    sent = client.webhooks.send(f"{receiver.url}/hook", EXACT, headers={"X-A": "1"}, max_retries=0)
    assert [each.response["status"] for each in client.webhooks.wait(sent).attempts] == [500]
    assert client.webhooks.wait(client.webhooks.resend(sent)).message_id == sent.message_id
    assert [(each.json, each.headers["X-A"]) for each in receiver.to("/hook")] == [(EXACT, "1")] * 2
    assert sent.id in {each.id for each in client.webhooks.list(status=Status.ERROR)}


def test_definitions_and_secrets_go_there_and_back(client):
    name = unique("account")
    document = {"kind": "ServiceAccount", "name": name, "roles": ["AUTOMATION_RUNNER"]}
    assert client.definitions.apply(document).changes[0].action == "created"
    stored = client.definitions.get("ServiceAccount", name).document
    assert client.definitions.apply(stored, dry_run=True).changes[0].action == "unchanged"
    client.definitions.delete("service-account", name)
    deleted = client.definitions.list("ServiceAccount", deleted=True)
    assert name in [each.document["name"] for each in deleted]
    assert client.definitions.restore("ServiceAccount", name).deleted_at is None
    assert client.secrets.set(name, "value") in client.secrets.list()
    assert client.secrets.delete(name) not in client.secrets.list()
    assert client.request("GET", "/v1/me")["name"] == "admin"


def test_rows_are_written_and_read_across_pages(client, api):
    columns = {"n": {"type": "integer", "unique": True}, "total": {"type": "decimal"}}
    api.apply({"kind": "Database", "name": (name := unique("orders")), "columns": columns})
    assert client.rows.insert(name, ({"n": n} for n in range(1200))).count == 1200
    assert [row["n"] for row in client.rows.list(name, order_by="-n")] == [*range(1200)][::-1]
    first = [{"column": "n", "op": "eq", "value": 0}]
    client.rows.upsert(name, [{"n": 0, "total": Decimal("0.10")}], key="n")
    assert [Decimal(str(row["total"])) for row in client.rows.list(name, first)] == [Decimal("0.1")]
    assert client.rows.update(name, first, {"total": 2}).count == 1
    assert client.rows.delete(name, first).count == 1
    assert [*client.rows.list(name, first)] == []


def test_files_go_up_and_come_down(client, api):
    api.apply({"kind": "Project", "name": (project := unique("files"))})
    content, path = bytes(range(256)) * 9000, "in/a b#1?.bin"
    (file := io.BytesIO(b"head" + content)).read(4)
    assert [client.files.upload(project, path, file)] == [*client.files.list(project, "in")]
    client.files.download(project, path, copy := io.BytesIO())
    assert copy.getvalue() == client.files.read(project, path) == content
    with pytest.raises(stepwell.Invalid):
        client.files.delete(project, "..")
    assert client.files.delete(project, path).path == path

    entry = client.storage.upload(f"{project}/a.txt", b"one", metadata={"a": 1})
    client.storage.upload(entry.path, b"")
    assert (client.storage.read(entry, version=1), client.storage.read(entry)) == (b"one", b"")
    assert client.storage.get(entry, version=1).metadata == {"a": 1}
    client.storage.delete(entry)
    assert [*client.storage.list(project)] == []
    assert client.storage.restore(entry).version == 2


def test_refusals_are_typed(client, connect, api):
    name = api.automation(set_("a"))
    with pytest.raises(stepwell.NotFound, match='There is no agent "absent"'):
        client.runs.start_agent("absent")
    with pytest.raises(stepwell.Invalid) as raised:
        client.runs.start(name, 5)
    assert [each.location for each in raised.value.mistakes] == [["input"]]
    with pytest.raises(stepwell.Conflict):
        client.runs.cancel(client.runs.wait(client.runs.start(name)))
    with pytest.raises(stepwell.Forbidden):
        connect(api.url, api.account().key).runs.start(name)
    with pytest.raises(stepwell.Unauthenticated):
        connect(api.url, "wrong").runs.start(name)


def test_an_incident_is_listed_read_and_resolved(client, api):
    name = an_incident(api)["name"]
    [incident] = client.incidents.list(open=True, name=name)
    assert (incident.kind, incident.cause, incident.count) == ("Schedule", "firing", 1)
    assert client.incidents.get(incident.id) == incident
    assert client.incidents.resolve(incident).resolved_by == "admin"
    assert list(client.incidents.list(open=True, name=name)) == []


def test_a_job_and_a_webhook_are_deleted_and_restored(client, api, receiver):
    job = client.jobs.start(api.template(main("return 1")))
    for kind, record in ((client.jobs, job), (client.webhooks, client.webhooks.send(receiver.url))):
        assert kind.delete(record).deleted_at is not None
        assert kind.restore(record).deleted_at is None
