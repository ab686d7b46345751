"""Scheduling, expiry, and what operators do."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from uuid import uuid4

import pytest

from tests.support.processes import Sleeper
from tests.support.steps import main
from tests.support.waiting import later, seconds_between, until

FAILS = main("raise ValueError('no')")


def test_a_scheduled_job_waits_for_its_time_and_knows_it(api):
    due = later(2)
    job = api.start_job(
        api.template(main("return api.job.nominal_time.isoformat()")), scheduledFor=due
    )
    assert (job["status"], job["waitReason"], seconds_between(due, job["scheduledFor"])) == (
        "SCHEDULED",
        "scheduled",
        0,
    )
    job = api.finish(job)
    assert seconds_between(due, job["startedAt"]) >= 0
    assert datetime.fromisoformat(job["result"]) == datetime.fromisoformat(due)
    assert (job["waitReason"], job["processingTime"]["basis"]) == (None, "measured")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"scheduledFor": "2999-01-01T00:00:00Z"}, "30 days"),
        ({"scheduledFor": "2027-01-01T00:00:00"}, "with an offset"),
        (
            {"scheduledFor": "2020-01-02T00:00:00Z", "startBy": "2020-01-01T00:00:00Z"},
            "must be later",
        ),
        ({"input": '{"day": 1}'}, "JSON inside a string"),
        ({"scheduledFor": "0001-01-01T00:00:00Z"}, "from 1970"),
        ({"timeout": 1}, "unknown key"),
    ],
)
def test_a_start_that_makes_no_sense_is_refused(api, body, cause):
    response = api.send("POST", f"/v1/job-templates/{api.template(FAILS)}/jobs", body)
    assert (response.status_code, cause in response.text) == (422, True)


def test_input_changes_no_policy(api):
    job = api.job(
        FAILS,
        {
            "retry": {"enabled": True},
            "options": {"retry": {"maxAttempts": 3}},
            "principal": {"mode": "caller"},
        },
    )
    assert (job["childId"], job["executor"]) == (None, "stepwell-jobs")


def test_a_due_job_reads_as_pending_at_the_same_version_and_expires_at_its_start_by(api, receiver):
    receiver.hold("/")
    name = api.template(
        main(f"api.http.get('{receiver.url}')"),
        options={"concurrency": {"key": uuid4().hex}, "retry": {}},
    )
    api.start_job(name)
    accepted = api.start_job(name, scheduledFor=later(1), startBy=later(6))
    due = until(lambda: (job := api.finish(accepted, 0))["status"] != "SCHEDULED" and job)
    assert (due["status"], due["waitReason"], due["version"]) == (
        "PENDING",
        "concurrency",
        accepted["version"],
    )
    expired = api.finish(accepted)
    assert (expired["status"], expired["error"]["code"], expired["childId"]) == (
        "EXPIRED",
        "start_missed",
        None,
    )
    assert expired["version"] > accepted["version"]


def test_run_now_dispatches_a_waiting_job_and_keeps_its_nominal_time(api):
    job = api.start_job(api.template(main("pass")), scheduledFor=later(86400))
    done = api.act(job, "run-now", wait=60)
    assert (done["status"], done["nominalTime"]) == ("FINISHED", job["scheduledFor"])
    assert api.send("POST", f"/v1/jobs/{job['id']}/run-now").status_code == 409


def test_cancelling_a_waiting_job_ends_its_workflow_too(stack, api):
    job = api.start_job(api.template(FAILS), scheduledFor=later(86400))
    until(lambda: stack.history(job).events[-1].HasField("timer_started_event_attributes"))
    assert api.act(job, "cancel")["status"] == api.act(job, "cancel")["status"] == "CANCELLED"
    until(lambda: stack.workflow_status(job) == "COMPLETED")


def test_a_lost_signal_is_sent_again(stack, api):
    job = api.start_job(api.template(main("pass")), scheduledFor=later(86400))
    until(lambda: stack.history(job).events[-1].HasField("timer_started_event_attributes"))
    # What run-now leaves behind if its process dies just after the commit.
    stack.sql(
        "UPDATE jobs SET scheduled_for = now(), wake_wanted_at = now() WHERE id = $1", job["id"]
    )
    assert api.finish(job)["status"] == "FINISHED"


@pytest.mark.parametrize("how", ["cancel", "terminate"])
def test_stopping_a_jobs_workflow_stops_the_job_with_no_retry(stack, api, how):
    sleeper = Sleeper()
    job = api.start_job(api.template(main(sleeper.code), options={"retry": {}}))
    until(sleeper.is_running)
    stack.temporal(lambda client: getattr(client.get_workflow_handle(job["workflowId"]), how)())
    job = api.finish(job, 30)
    assert (job["status"], job["childId"], sleeper.is_running()) == ("CANCELLED", None, False)


def test_a_double_click_on_retry_makes_one_attempt_with_the_same_input(api):
    job = api.job(main("assert api.job.attempt > 1\nreturn api.input()"), {"n": 1})
    operator = api.account(roles=["AUTOMATION_RUNNER"])
    with ThreadPoolExecutor(8) as pool:
        [child_id] = set(pool.map(lambda _: operator.act(job, "retry")["id"], range(8)))
    failed, child = api.lineage(job)
    assert (failed["status"], child["id"], child["result"]) == ("ERROR", child_id, {"n": 1})
    assert (child["origin"], child["initiator"], child["parentId"]) == (
        "manual-retry",
        operator.name,
        job["id"],
    )
    assert api.send("POST", f"/v1/jobs/{child_id}/retry").status_code == 409


def listed(api, **query):
    return [job["id"] for job in api.get("/v1/jobs", **query)["items"]]


def test_delete_and_restore_change_only_visibility(api):
    job = api.start_job(name := api.template(main("return 1")), scheduledFor=later(600))
    api.ok("DELETE", f"/v1/jobs/{job['id']}")
    assert (listed(api, template=name), listed(api, template=name, deleted=True)) == (
        [],
        [job["id"]],
    )
    assert api.act(job, "run-now", wait=60)["result"] == 1
    assert (api.act(job, "restore")["deletedAt"], listed(api, template=name)) == (None, [job["id"]])


def test_history_filters_by_status_origin_time_and_lineage(api):
    name = api.template(FAILS, options={"retry": {"maxAttempts": 2, "minBackoff": 0}})
    first, second = api.lineage(api.start_job(name))
    waiting = api.start_job(name, scheduledFor=later(600))
    for query, expected in [
        ({"status": "ERROR"}, [second, first]),
        ({"status": "SCHEDULED"}, [waiting]),
        ({"status": "PENDING"}, []),
        ({"origin": "retry"}, [second]),
        ({"rootId": first["id"]}, [second, first]),
        ({"parentId": first["id"]}, [second]),
        ({"since": second["createdAt"], "until": waiting["createdAt"]}, [second]),
    ]:
        assert listed(api, template=name, **query) == [job["id"] for job in expected], query


def test_an_action_on_a_selection_reports_each_job(stack, api):
    failed, finished = api.job(FAILS), api.job(main("pass"))
    body = {"action": "retry", "ids": [finished["id"], failed["id"], str(uuid4())]}
    refused, retried, unknown = api.ok("POST", "/v1/jobs/bulk", body)["items"]
    assert (refused["error"]["code"], retried["job"]["attempt"], unknown["error"]["code"]) == (
        "conflict",
        2,
        "not_found",
    )

    waiting = [
        f"job/{api.start_job(failed['template'], scheduledFor=later(600))['id']}" for _ in range(2)
    ]
    assert stack.cli("cancel", *waiting).stdout.splitlines() == [
        f"{each} CANCELLED" for each in waiting
    ]
    assert stack.cli("delete", *waiting).stdout.count("and deleted") == 2
    assert stack.cli("retry", *waiting).returncode == 1


def test_a_repeat_that_asks_for_something_else_is_a_conflict(api):
    name, key = api.template(FAILS), {"Idempotency-Key": "k"}
    api.start_job(name, headers=key, scheduledFor=later(600))
    assert api.send("POST", f"/v1/job-templates/{name}/jobs", {}, key).status_code == 409
    failed = api.start_job(name, wait=60)
    api.act(failed, "retry", {"input": {"amount": 2}})
    assert (
        api.send("POST", f"/v1/jobs/{failed['id']}/retry", {"input": {"amount": 3}}).status_code
        == 409
    )
