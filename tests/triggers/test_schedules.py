from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from temporalio import client as sdk
from temporalio.api.workflowservice.v1 import ListScheduleMatchingTimesRequest
from temporalio.service import RPCError

from tests.support.api import unique
from tests.support.steps import http, main, set_
from tests.support.waiting import until

ECHO = main("return [api.input('templateInputs'), api.job.nominal_time.isoformat(), api.input()]")
YEAR = datetime.now(UTC).year
NEXT_YEAR = datetime(YEAR + 1, 1, 1, tzinfo=UTC)


class Schedule:
    def __init__(self, stack, target, cron="0 12 1 7 *", **fields):
        self.stack, self.api, self.name = stack, stack.api, unique("at")
        self.path = f"/v1/schedules/{self.name}"
        self.definition = {
            "kind": "Schedule",
            "name": self.name,
            "cron": cron,
            "target": target,
            **fields,
        }
        self.edit()
        self.temporal_id = f"schedule-{self.api.get(self.path)['id']}"

    def edit(self, **fields):
        self.definition |= fields
        self.api.apply(self.definition)

    def act(self, action, body=None, **options):
        return self.api.ok("POST", f"{self.path}/{action}", body, **options)

    def firings(self):
        return self.api.get(f"{self.path}/firings")["items"][::-1]

    def in_temporal(self, use):
        """None while Temporal has no such schedule."""
        try:
            return self.stack.temporal(
                lambda client: use(client.get_schedule_handle(self.temporal_id))
            )
        except RPCError:
            return None

    def described(self):
        return (found := self.in_temporal(lambda handle: handle.describe())) and found.schedule

    def temporal_times(self, start=NEXT_YEAR, days=365):
        request = ListScheduleMatchingTimesRequest(
            namespace="default",
            schedule_id=self.temporal_id,
            start_time=start,
            end_time=start + timedelta(days),
        )
        try:
            answer = self.stack.temporal(
                lambda client: client.workflow_service.list_schedule_matching_times(request)
            )
        except RPCError:
            return []
        return [each.ToDatetime(UTC) for each in answer.start_time]

    def have_temporal_reach(self, *moments):
        """Temporal starts the firings of these times, as it does when they come."""
        until(self.described)
        ranges = [
            sdk.ScheduleBackfill(
                each - timedelta(seconds=1), each, sdk.ScheduleOverlapPolicy.ALLOW_ALL
            )
            for each in moments
        ]
        self.in_temporal(lambda handle: handle.backfill(*ranges))


@pytest.fixture
def schedule(stack, api):
    made = []

    def make(target=None, *arguments, **fields):
        made.append(
            Schedule(
                stack, target or {"automation": api.automation(set_("a"))}, *arguments, **fields
            )
        )
        return made[-1]

    yield make
    for each in made:
        api.send("DELETE", each.path)


@pytest.mark.parametrize(
    "zone",
    [
        "UTC",
        "Europe/Warsaw",
        "America/New_York",
        "America/Santiago",
        "America/Havana",
        "Africa/Cairo",
        "Asia/Kathmandu",
        "Pacific/Chatham",
    ],
)
def test_temporal_holds_the_times_that_cronsim_gives_across_both_clock_changes(api, schedule, zone):
    for cron in (
        "30 2 * * *",
        "30 1 * * *",
        "0 0 13 * FRI",
        "0 0 * * SAT",
        "*/40 0-3 * * SUN",
        "59 23 * * *",
    ):
        made = schedule(cron=cron, timezone=zone, paused=True)
        oracle = (
            each.astimezone(UTC) for each in CronSim(cron, NEXT_YEAR.astimezone(ZoneInfo(zone)))
        )
        expected = list(takewhile(lambda each: each <= NEXT_YEAR + timedelta(365), oracle))
        assert until(made.temporal_times) == expected, cron
        times = api.get(f"{made.path}/next", after=NEXT_YEAR.isoformat(), count=len(expected))[
            "times"
        ]
        assert list(map(datetime.fromisoformat, times)) == expected
        api.ok("DELETE", made.path)


def test_a_firing_starts_its_job_once_with_its_nominal_time(api, schedule):
    made = schedule({"jobTemplate": api.template(ECHO, options={"input": {"a": 1}})})
    moment = datetime(YEAR + 1, 7, 1, 12, tzinfo=UTC)
    made.have_temporal_reach(moment, moment)
    [firing] = until(made.firings)
    job = api.started(firing)
    assert job["result"] == [{"a": 1}, moment.isoformat(), {}]
    assert (job["origin"], job["cause"]["id"], firing["origin"]) == (
        "schedule",
        firing["id"],
        "schedule",
    )


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"input": {"b": {"y": 2}}}, {"a": 1, "b": {"y": 2}}),
        ({"input": {"c": 3}, "inputMode": "replace"}, {"c": 3}),
        ({"input": {}, "inputMode": "replace"}, {}),
    ],
)
def test_runtime_input_overrides_or_replaces_and_is_fixed_when_the_job_is_accepted(
    api, schedule, fields, expected
):
    options = {"input": {"a": 1, "b": {"x": 1}}, "retry": {"minBackoff": 600}}
    name = api.template(
        main("assert api.job.attempt == 2\nreturn api.input('templateInputs')"), options=options
    )
    failed = api.started(schedule({"jobTemplate": name}, **fields).act("trigger"))
    api.apply(
        {"kind": "JobTemplate", "name": name, "component": name, "options": {"input": {"later": 1}}}
    )
    assert api.act({"id": failed["childId"]}, "run-now", wait=60)["result"] == expected


def test_what_cannot_work_unattended_is_refused(api, schedule):
    flow, as_caller = api.automation(set_("a")), api.template(ECHO, principal={"mode": "caller"})
    in_use = api.template(ECHO)
    base = schedule({"jobTemplate": in_use}).definition | {"name": unique("at")}
    for definition, cause in [
        (
            base | {"target": {"automation": flow}, "input": {}},
            "only for a target that is a job template",
        ),
        (base | {"target": {"automation": flow, "jobTemplate": in_use}}, "exactly one"),
        (base | {"target": {"jobTemplate": as_caller}}, "need a service account"),
        (
            {
                "kind": "JobTemplate",
                "name": in_use,
                "component": in_use,
                "principal": {"mode": "caller"},
            },
            "need a service account",
        ),
        (base | {"timezone": "CET"}, "Europe/Berlin"),
    ]:
        assert cause in api.try_apply(definition).json()["detail"]
    outsider = api.account(grants=["schedule:*:write"])
    assert outsider.try_apply(base).status_code == 403


def test_after_an_edit_only_the_new_times_fire(stack, schedule):
    made = schedule(cron="0 12 1 7 *")
    until(made.temporal_times)
    made.edit(cron="0 13 1 7 *")
    until(lambda: [each.hour for each in made.temporal_times()] == [13])
    # A firing of the old time that was already on its way.
    definition_id = made.temporal_id.removeprefix("schedule-")
    assert (
        stack.temporal(
            lambda c: c.execute_workflow(
                "Firing", definition_id, id=unique("old"), task_queue="stepwell"
            )
        )
        == "SKIPPED"
    )


def test_a_schedule_deleted_edited_or_paused_in_temporal_is_put_back(schedule):
    deleted, edited, paused = schedule(), schedule(), schedule()
    expected = [until(each.temporal_times) for each in (deleted, edited, paused)]

    def hourly(current):
        current.description.schedule.spec = sdk.ScheduleSpec(cron_expressions=["0 0 2 7 *"])
        return sdk.ScheduleUpdate(current.description.schedule)

    deleted.in_temporal(lambda handle: handle.delete())
    edited.in_temporal(lambda handle: handle.update(hourly))
    paused.in_temporal(lambda handle: handle.pause())
    until(lambda: [each.temporal_times() for each in (deleted, edited, paused)] == expected)
    until(lambda: not paused.described().state.paused)


def test_a_schedule_that_is_in_line_is_left_alone(stack, schedule):
    made = schedule(cron="30 2 * * MON", timezone="Europe/Warsaw")
    until(made.described)
    reconciler = {"workflowId": "stepwell-reconciler"}
    events = len(stack.history(reconciler).events)
    until(lambda: abs(len(stack.history(reconciler).events) - events) > 20)
    assert made.in_temporal(lambda handle: handle.describe()).info.last_updated_at is None


def test_pause_survives_an_edit_and_delete_and_restore_reach_temporal(api, schedule):
    made = schedule()
    assert made.act("pause") == {"paused": True, "nextTime": None}
    made.edit(description="changed")
    until(lambda: made.described() and made.described().state.paused)
    made.have_temporal_reach(datetime(YEAR + 1, 7, 1, 12, tzinfo=UTC))
    assert until(made.firings)[0]["reason"] == "The schedule is paused."
    assert made.act("resume")["nextTime"]
    api.ok("DELETE", made.path)
    until(lambda: not made.described())
    made.act("restore")
    assert not until(made.described).state.paused


def test_firings_overlap_unless_told_to_skip(api, receiver, schedule):
    receiver.hold("/")
    for overlap, second in [("allow", "STARTED"), ("skip", "SKIPPED")]:
        made = schedule({"automation": api.automation(http("slow", receiver.url))}, overlap=overlap)
        made.act("trigger")
        made.have_temporal_reach(datetime(YEAR + 1, 7, 1, 12, tzinfo=UTC))
        assert until(lambda: made.firings()[1:])[0]["status"] == second  # noqa: B023


@pytest.mark.parametrize(
    ("missed", "statuses"),
    [
        ("latest", ["MISSED", "MISSED", "STARTED"]),
        ("all", ["STARTED"] * 3),
        ("none", ["MISSED"] * 3),
    ],
)
def test_after_an_outage_late_firings_run_or_are_recorded_as_missed(
    stack, api, schedule, missed, statuses
):
    hour = (datetime.now(UTC) - timedelta(hours=12)).hour
    made = schedule(cron=f"0 {hour} * * *", missed=missed)
    until(made.described)
    # As if it had been saved three days ago, and Temporal had lost it since.
    stack.sql(
        "UPDATE timers SET active_since = now() - interval '3 days' WHERE definition_id = $1",
        made.temporal_id.removeprefix("schedule-"),
    )
    made.in_temporal(lambda handle: handle.delete())
    until(lambda: len(made.firings()) == 3)
    firings = made.firings()
    assert [each["status"] for each in firings] == statuses

    again = made.act(
        "backfill", {"start": firings[0]["nominalTime"], "end": firings[-1]["nominalTime"]}
    )["items"]
    assert [each["origin"] for each in again] == [
        "schedule" if each == "STARTED" else "backfill" for each in statuses
    ]
    runs = api.runs_of(made.definition["target"]["automation"])
    assert sorted(run["nominalTime"] for run in runs) == [each["nominalTime"] for each in firings]


def test_trigger_now_is_once_for_each_idempotency_key_and_a_broken_target_is_recorded(
    stack, api, schedule
):
    made, key = schedule(), {"Idempotency-Key": "k"}
    assert made.act("trigger", headers=key) == made.act("trigger", headers=key)
    api.ok("DELETE", f"/v1/automations/{made.definition['target']['automation']}")
    assert "There is no automation" in stack.cli("schedule", "trigger", made.name).stdout
    assert [each["status"] for each in made.firings()] == ["STARTED", "ERROR"]


def test_an_automations_schedule_trigger_takes_the_demo_data_and_validate_says_so(api):
    trigger, name = {"mode": "schedule", "cron": "0 12 1 7 *", "demoData": {"n": 1}}, unique("flow")
    steps = [set_("a", {"n": "{{trigger.n}}", "at": "{{run.nominalTime}}"})]
    [warning] = api.apply({"kind": "Automation", "name": name, "trigger": trigger, "steps": steps})[
        "warnings"
    ]
    assert "demo data" in warning["message"]
    body = {"start": "2020-01-01T00:00:00Z", "end": "2020-12-31T00:00:00Z"}
    [firing] = api.ok("POST", f"/v1/automations/{name}/schedule/backfill", body)["items"]
    run = api.started(firing)
    assert (run["inputSource"], run.output("a")) == (
        "demo",
        [{"n": 1, "at": "2020-07-01T12:00:00.000000Z"}],
    )
    api.automation(set_("a"), name=name)
    assert api.get(f"/v1/automations/{name}")["schedule"] is None


def test_a_schedule_publishes_an_event_or_sends_a_webhook(api, receiver, schedule):
    event = api.started(
        schedule({"operation": {"publishEvent": {"type": "CUSTOM_TICK", "message": [1]}}}).act(
            "trigger"
        )
    )
    delivery = api.started(
        schedule({"operation": {"sendWebhook": {"url": receiver.url, "body": [2]}}}).act("trigger")
    )
    assert (event["message"], delivery["status"], receiver.requests[0].json) == (
        [1],
        "FINISHED",
        [2],
    )
