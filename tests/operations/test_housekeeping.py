"""The suite's own guard against tests that depend on each other."""

from datetime import UTC, datetime

from tests.support.api import unique
from tests.support.incidents import an_incident
from tests.support.steps import main, set_, wait
from tests.support.waiting import later


def test_what_a_test_set_going_is_stopped_and_what_was_there_before_is_not(api, shared_stack):
    flow = api.automation(wait("rest", seconds=3600))
    earlier, since = api.waiting(api.start(flow)), datetime.now(UTC)
    run, job = api.start(flow), api.start_job(api.template(main("pass")), scheduledFor=later(600))
    incident, name = an_incident(api), unique("left")
    api.ok("PUT", "/v1/me/notifications", {"systemMessages": True})
    api.apply(
        {"kind": "Event", "name": name, "type": "JOB_ERROR", "target": {"automation": flow}},
        {"kind": "Project", "name": name, "shared": True},
    )
    api.automation(set_("a"), name=name, trigger={"mode": "schedule", "cron": "0 0 29 2 *"})

    shared_stack.housekeeping.tidy(since)

    assert [api.finish(each)["status"] for each in (run, job)] == ["CANCELLED"] * 2
    assert api.reread(earlier)["status"] == "WAITING"
    assert api.get(f"/v1/incidents/{incident['id']}")["resolvedAt"]
    assert not api.get("/v1/me/notifications")["systemMessages"]
    for kinds in ("events", "projects", "automations"):
        assert api.send("GET", f"/v1/{kinds}/{name}").status_code == 404


def test_a_change_to_the_whole_instance_is_noticed(api, shared_stack):
    changes = shared_stack.housekeeping.changes_to_the_instance
    api.apply({"kind": "InstancePolicy", "name": "default"})
    api.ok("PUT", "/v1/secrets/openai-api-key", {"value": "not a real key"})
    assert changes() == ["instance-policy/default", "secret/openai-api-key"]
    api.ok("DELETE", "/v1/instance-policies/default")
    api.ok("DELETE", "/v1/secrets/openai-api-key")
    assert (len(changes()), changes()) == (2, [])
