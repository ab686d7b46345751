import json

from tests.support.api import unique
from tests.support.hooks import Hook
from tests.support.incidents import broken_schedule, open_incident
from tests.support.steps import set_


def test_a_schedule_is_listed_backfilled_and_paused(stack, api):
    flow, name = api.automation(set_("a")), unique("yearly")
    api.apply(
        {"kind": "Schedule", "name": name, "cron": "0 0 1 1 *", "target": {"automation": flow}}
    )
    days = "--start", "2020-01-01T00:00:00Z", "--end", "2020-01-02T00:00:00Z"
    shown = stack.cli("schedule", "backfill", name, *days).stdout
    [run] = api.runs_of(flow)
    assert shown.split()[-4:] == ["2020-01-01T00:00:00Z", "backfill", "STARTED", f"run/{run['id']}"]
    assert "0 0 1 1 *" in stack.cli("get", "schedules", "--limit", "500").stdout
    stack.cli("schedule", "pause", name)
    assert api.get(f"/v1/schedules/{name}")["schedule"]["paused"]


def test_an_event_is_published_and_replayed(stack, api):
    flow = api.automation(set_("a"))
    shown = stack.cli(
        "publish", api.subscribe({"automation": flow}), "--message", '{"n": 1}'
    ).stdout
    stack.cli("publish", "--again", shown.split()[0])
    assert [run["input"]["message"] for run in api.runs_of(flow)] == [{"n": 1}] * 2


def cure_in(incident):
    """The arguments of the command that an incident's message names."""
    return incident["error"]["message"].split("`")[-2].split()[1:]


def test_the_replay_that_an_incident_names_runs_only_the_subscription_that_missed_it(stack, api):
    well, broken = api.automation(set_("a")), api.automation(set_("a"))
    type_ = api.subscribe({"automation": well})
    api.subscribe({"automation": broken}, type=type_, name=(name := unique("missing")))
    api.ok("DELETE", f"/v1/automations/{broken}")
    event = api.publish(type_)
    api.ok("POST", f"/v1/automations/{broken}/restore")
    assert stack.cli(*cure_in(open_incident(api, name, "event_target"))).returncode == 0
    assert (len(api.runs_of(well)), len(api.runs_of(broken))) == (1, 1)
    mistyped = api.send("POST", f"/v1/event-history/{event['id']}/replay?only={name}x")
    assert (mistyped.status_code, "Did you mean" in mistyped.text) == (422, True)


def test_the_backfill_that_an_incident_names_starts_the_time_that_failed(stack, api):
    schedule, flow = broken_schedule(api)
    day = {"start": "2024-02-29T00:00:00Z", "end": "2024-02-29T00:00:00Z"}
    api.ok("POST", f"/v1/schedules/{schedule}/backfill", day)
    api.ok("POST", f"/v1/automations/{flow}/restore")
    assert "STARTED" in stack.cli(*cure_in(open_incident(api, schedule, "firing"))).stdout


def test_a_hook_shows_its_key_and_what_it_dropped(stack, api):
    hook = Hook(api, {"mode": "webhook"})
    assert json.loads(stack.cli("hook", "show", hook.name).stdout)["key"] == hook.key
    hook.post({"X-Stepwell-Key": "wrong"})
    assert "missing or wrong" in stack.cli("hook", "dropped", hook.name).stdout


def test_a_webhook_is_sent(stack, receiver):
    assert stack.cli("webhook", "send", json.dumps({"url": receiver.url})).returncode == 0
    receiver.wait_for("/")
    assert len(receiver.requests) == 1
