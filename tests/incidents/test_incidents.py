import json

import httpx
import pytest

from tests.support.api import unique
from tests.support.incidents import an_incident, broken_schedule, incidents_of, open_incident
from tests.support.oauth import Provider
from tests.support.receiver import Reply
from tests.support.steps import approval, set_
from tests.support.waiting import until


def trigger(api, schedule):
    return api.ok("POST", f"/v1/schedules/{schedule}/trigger")


def events_about(api, incident, type_):
    found = api.get("/v1/event-history", type=type_, metadata=f"incidentId={incident['id']}")
    return found["items"]


def test_repeated_failures_are_one_incident_which_the_next_success_resolves(api):
    schedule, target = broken_schedule(api)
    assert [trigger(api, schedule)["status"] for _ in range(3)] == ["ERROR"] * 3
    [incident] = incidents_of(api, schedule)
    assert (incident["kind"], incident["count"], incident["resolvedAt"]) == ("Schedule", 3, None)
    assert incident["openedAt"] < incident["lastAt"]
    assert target in incident["error"]["message"]

    api.ok("POST", f"/v1/automations/{target}/restore")
    assert trigger(api, schedule)["status"] == "STARTED"
    assert incidents_of(api, schedule, open=True) == []
    [resolved] = incidents_of(api, schedule, open=False)
    assert (resolved["id"], resolved["resolvedBy"]) == (incident["id"], None)
    until(lambda: events_about(api, incident, "INCIDENT_RESOLVED"))
    [opened] = events_about(api, incident, "INCIDENT_OPENED")
    assert opened["message"]["name"] == schedule
    assert opened["message"]["errorMessage"] == incident["error"]["message"]
    assert opened["message"]["url"] == f"{api.url}/incidents/{incident['id']}"


def test_an_incident_that_is_resolved_by_hand_opens_anew_if_its_cause_remains(api, stack):
    incident = an_incident(api)
    assert stack.cli("resolve", incident["id"]).stdout == f"incident/{incident['id']} resolved\n"
    assert api.get(f"/v1/incidents/{incident['id']}")["resolvedBy"] == "admin"
    [entry] = api.get("/v1/audit", target=f"incident/{incident['id']}")["items"]
    assert entry["action"] == "incident.resolved"
    trigger(api, incident["name"])
    assert open_incident(api, incident["name"], "firing")["id"] != incident["id"]


def test_rights_to_an_incident_are_the_rights_to_its_definition(api):
    incident, other = an_incident(api), an_incident(api)
    path = f"/v1/incidents/{incident['id']}"
    reader = api.account(grants=[f"schedule:{incident['name']}:read"])
    assert reader.get("/v1/incidents")["items"] == [incident]
    assert reader.get("/v1/overview")["incidents"] == [incident]
    assert reader.send("GET", f"/v1/incidents/{other['id']}").status_code == 403
    assert reader.send("POST", f"{path}/resolve").status_code == 403
    writer = api.account(grants=[f"schedule:{incident['name']}:write"])
    assert writer.ok("POST", f"{path}/resolve")["resolvedBy"] == writer.name


def test_a_subscription_whose_target_cannot_start_has_an_incident_until_it_can(api):
    name, target = unique("on"), api.automation(set_("a"))
    type_ = api.subscribe({"automation": target}, name=name)
    api.ok("DELETE", f"/v1/automations/{target}")
    event = api.publish(type_)
    incident = open_incident(api, name, "event_target")
    assert incident["kind"] == "Event"
    assert event["id"] in incident["error"]["message"]
    api.ok("POST", f"/v1/automations/{target}/restore")
    api.publish(type_)
    assert incidents_of(api, name, open=True) == []


def test_a_missed_time_stays_open_past_a_success_until_it_is_backfilled(api, stack):
    name, target = unique("yearly"), api.automation(set_("a"))
    schedule = {"kind": "Schedule", "name": name, "target": {"automation": target}}
    api.apply(schedule | {"cron": "0 0 1 7 *"})
    stack.sql(
        """
        UPDATE timers SET active_since = now() - interval '3 years'
        WHERE definition_id = (SELECT id FROM definitions WHERE name = $1)
        """,
        name,
    )
    api.apply(schedule | {"cron": "0 0 1 7 *", "description": "It catches up when it is saved."})
    firings = until(
        lambda: len(found := api.get(f"/v1/schedules/{name}/firings")["items"]) == 3 and found
    )
    assert [each["status"] for each in firings] == ["STARTED", "MISSED", "MISSED"]
    incident = open_incident(api, name, "missed")
    assert (incident["count"], incident["needsOperator"]) == (2, True)
    for firing, left_open in zip(firings[1:], (1, 0), strict=True):
        times = dict.fromkeys(("start", "end"), firing["nominalTime"])
        api.ok("POST", f"/v1/schedules/{name}/backfill", times)
        assert len(incidents_of(api, name, open=True)) == left_open


def test_a_toolset_that_cannot_be_read_has_an_incident_until_it_can(api, receiver):
    name, url = unique("tools"), f"{receiver.url}/openapi.json"
    receiver.routes["/openapi.json"] = Reply(status=404)
    api.apply({"kind": "Toolset", "name": name, "openapi": {"url": url}})
    assert "404" in open_incident(api, name, "toolset")["error"]["message"]
    paths = {"/ping": {"get": {"operationId": "ping", "responses": {}}}}
    document = {"openapi": "3.1.0", "info": {}, "servers": [{"url": receiver.url}], "paths": paths}
    receiver.routes["/openapi.json"] = Reply(document)
    api.ok("POST", f"/v1/toolsets/{name}/refresh")
    assert incidents_of(api, name, open=True) == []


def test_a_destination_that_keeps_failing_has_an_incident_that_its_neighbours_leave_open(
    api, receiver
):
    host = receiver.url.replace("127.0.0.1", "localhost")
    receiver.routes["/dead"] = Reply(status=500)
    dead = api.ok("POST", "/v1/webhooks", {"url": f"{host}/dead", "maxRetries": -1})
    incident = open_incident(api, "localhost", "destination")
    assert len(receiver.to("/dead")) >= 5
    assert (incident["kind"], incident["error"]["code"]) == ("Webhook", "http_status")
    assert api.ok("POST", "/v1/webhooks", {"url": f"{host}/well"}, wait=60)["status"] == "FINISHED"
    assert open_incident(api, "localhost", "destination")["id"] == incident["id"]

    del receiver.routes["/dead"]
    assert api.get(f"/v1/webhooks/{dead['id']}", wait=60)["status"] == "FINISHED"
    assert incidents_of(api, "localhost", open=True) == []

    receiver.routes["/dead"] = Reply(status=500)
    api.ok("POST", "/v1/webhooks", {"url": f"{host}/dead", "maxRetries": 0}, wait=60)
    message = open_incident(api, "localhost", "destination")["error"]["message"]
    assert f"to {host}/dead was given up" in message


def test_a_host_that_is_too_long_is_refused(api):
    webhook = {"url": f"https://{'a' * 2100}.example/"}
    assert "253 characters" in api.send("POST", "/v1/webhooks", webhook).text
    schedule = {"kind": "Schedule", "name": unique("long"), "cron": "0 0 29 2 *"}
    refused = api.try_apply(schedule | {"target": {"operation": {"sendWebhook": webhook}}})
    assert (refused.status_code, "253 characters" in refused.text) == (422, True)


def test_a_row_that_temporal_refuses_ends_as_an_error_and_those_behind_it_start(
    api, stack, receiver
):
    sent = api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/x"}, wait=60)
    copy = """
        INSERT INTO deliveries (
            id, workflow_id, host, created_at, cause_type, depth, trace, executor_id, method, url,
            metadata, message_id, max_retries, keep_request, sealed, key_id
        )
        SELECT new, 'delivery-' || new, $2, now() - interval '1 min', cause_type, depth, trace,
            executor_id, method, url, metadata, new, max_retries, keep_request, sealed, key_id
        FROM deliveries, gen_random_uuid() AS new WHERE id = $1 RETURNING id
    """
    ids = [stack.sql(copy, sent["id"], host)[0]["id"] for host in ("a" * 2100, "127.0.0.1")]
    refused, behind = (api.get(f"/v1/webhooks/{id_}", wait=60) for id_ in ids)
    assert (refused["status"], refused["error"]["code"]) == ("ERROR", "start_refused")
    assert behind["status"] == "FINISHED"


@pytest.fixture
def watchful(install):
    return install(STEPWELL_REPAIR_SECONDS="0.1", STEPWELL_BUCKET_ALERT_SECONDS="1").start()


def test_a_long_wait_for_a_bucket_is_told_once_and_shown_wherever_operators_look(watchful):
    api = watchful.api
    api.ok("PUT", "/v1/me/notifications", {"systemMessages": True})
    name = api.automation(approval("ok", "admin"), concurrency={"key": "one", "limit": 1})
    holder = api.waiting(api.start(name))
    waiter = api.start(name)
    message = open_incident(api, name, "bucket")["error"]["message"]
    assert message.startswith(f"Run {waiter['id']} has waited")
    assert f'held by run {holder["id"]} of "{name}"' in message
    second = api.start(name)
    incident = until(lambda: (now := open_incident(api, name, "bucket"))["count"] == 2 and now)

    assert api.get("/v1/overview")["openIncidents"] == 1
    client = {"STEPWELL_URL": api.url, "STEPWELL_API_KEY": api.key}
    watchful.env |= client
    assert incident["id"] in watchful.cli("overview")
    assert json.loads(watchful.cli("get", "incidents", "--open", "--json")) == [incident]
    finding = watchful.doctor()["incidents"]
    assert (finding["status"], f"automation/{name}" in finding["message"]) == ("warning", True)
    metrics = httpx.get(f"{api.url}/metrics", trust_env=False).text
    assert 'stepwell_open_incidents{cause="bucket"} 1.0' in metrics
    assert 'stepwell_repair_last_success_timestamp_seconds{repair="start-runs"}' in metrics

    for run in (second, waiter, holder):
        api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    until(lambda: events_about(api, incident, "INCIDENT_RESOLVED"))
    [told] = until(lambda: api.get("/v1/me/messages")["items"])
    assert told["incidentId"] == incident["id"]
    assert told["subject"] == f"Work is stuck behind a full bucket: automation/{name}"


def test_a_revoked_connection_has_an_incident_until_it_is_connected_again(api, receiver):
    provider = Provider(api, receiver)
    provider.consent()
    provider.access = provider.refresh = None
    api.run(provider.step)
    incident = open_incident(api, provider.name, "connection")
    assert "was revoked" in incident["error"]["message"]
    assert "refresh-token" not in json.dumps(incident)
    provider.consent()
    assert incidents_of(api, provider.name, open=True) == []


def test_a_debounce_key_with_a_missing_part_groups_nothing(api):
    target = api.automation(set_("a"))
    debounce = {"seconds": 0.2, "key": "{{message.t}}/{{message.c}}"}
    type_ = api.subscribe({"automation": target}, debounce=debounce)
    for _ in range(3):
        api.publish(type_, {"t": "acme"})
    until(lambda: len(api.runs_of(target)) == 3)
