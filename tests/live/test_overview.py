from datetime import UTC, datetime, timedelta

from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.steps import approval, code, main, set_, wait


def reader_of(api, *automations, templates=()):
    grants = [f"automation:{each}:read" for each in automations]
    return api.account(grants=grants + [f"job-template:{each}:read" for each in templates])


def total(activity, key):
    return sum(point[key] for point in activity["series"])


def test_it_counts_and_times_what_ended_within_the_callers_rights(api, stack):
    good, bad = api.automation(set_("a")), api.automation(code("a", "raise ValueError('no')"))
    runs = [api.start(name, wait=60) for name in (good, good, good, good, bad, bad)]
    api.run(code("a", "raise ValueError('hidden')"))
    for run, hours, seconds in zip(runs, (3, 3, 3, 30), (1, 2, 9, 1), strict=False):
        ended = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(
            hours=hours
        )
        query = "UPDATE runs SET started_at = $2, finished_at = $3 WHERE id = $1"
        stack.sql(query, run["id"], ended - timedelta(seconds=seconds), ended)
    reader = reader_of(api, good, bad)
    overview = reader.get("/v1/overview")
    assert (overview["jobs"], overview["deliveries"]) == (None, None)
    assert (len(overview["runs"]["series"]), overview["stepSeconds"]) == (25, 3600)
    [point] = [each for each in overview["runs"]["series"] if each["finished"]]
    assert (point["finished"], point["medianSeconds"], point["p95Seconds"]) == (3, 2, 9)
    assert total(overview["runs"], "failed") == 2
    [failing] = overview["failing"]
    assert (failing["name"], failing["failures"], failing["lastId"]) == (bad, 2, runs[-1]["id"])
    assert failing["error"] == runs[-1]["error"]
    assert total(reader.get("/v1/overview", hours=48)["runs"], "finished") == 4


def test_it_shows_what_waits_and_a_bucket_that_runs_and_jobs_share(api):
    bucket = {"key": unique("ledger"), "limit": 1}
    asking = api.automation(approval("ask", "admin"), concurrency=bucket)
    resting = api.automation(wait("rest", seconds=3600))
    template = api.template(main("pass"), options={"concurrency": bucket})
    holder, sleeper = (api.waiting(api.start(name)) for name in (asking, resting))
    job, queued = api.start_job(template), api.start(asking)
    overview = reader_of(api, asking, resting, templates=[template]).get("/v1/overview")
    assert [(each["id"], each["reason"]) for each in overview["waiting"]] == [
        (holder["id"], "approval"),
        (sleeper["id"], "time"),
        (job["id"], "concurrency"),
        (queued["id"], "concurrency"),
    ]
    assert overview["buckets"] == [{**bucket, "holding": 1, "waiting": 2}]
    assert (overview["runs"]["waiting"], overview["jobs"]["waiting"]) == (3, 1)
    of_jobs = reader_of(api, templates=[template]).get("/v1/overview")
    assert of_jobs["buckets"] == [{**bucket, "holding": 0, "waiting": 1}]
    stranger = api.account().get("/v1/overview")
    assert [stranger[key] for key in ("failing", "waiting", "due", "buckets")] == [[]] * 4
    for run in (queued, holder, sleeper):
        api.ok("POST", f"/v1/runs/{run['id']}/cancel")


def test_it_shows_what_is_due_but_not_what_is_paused(api):
    yearly = {"mode": "schedule", "cron": "0 0 29 2 *", "timezone": "Europe/Warsaw"}
    active = api.automation(set_("a"), trigger=yearly)
    paused = api.automation(set_("a"), trigger={**yearly, "paused": True})
    template = api.template(main("pass"))
    soon = (datetime.now(UTC) + timedelta(minutes=30)).isoformat()
    job = api.start_job(template, scheduledFor=soon)
    overview = reader_of(api, active, paused, templates=[template]).get("/v1/overview")
    assert {each["name"]: each["at"] for each in overview["due"]} == {
        template: job["scheduledFor"],
        active: api.get(f"/v1/automations/{active}")["schedule"]["nextTime"],
    }
    assert overview["jobs"]["scheduled"] == 1


def test_a_deleted_job_is_not_shown_as_failing(api):
    job = api.job(main("raise ValueError"))
    reader = reader_of(api, templates=[job["template"]])
    assert [each["lastId"] for each in reader.get("/v1/overview")["failing"]] == [job["id"]]
    api.ok("DELETE", f"/v1/jobs/{job['id']}")
    assert reader.get("/v1/overview")["failing"] == []


def test_failed_deliveries_are_shown_by_host(api, receiver):
    receiver.routes["/down"] = Reply(status=500)
    request = {"url": f"{receiver.url}/down", "maxRetries": 0}
    delivery = api.ok("POST", "/v1/webhooks", request, wait=60)
    [failing] = api.account(grants=["webhook:127.0.0.1:read"]).get("/v1/overview")["failing"]
    assert (failing["name"], failing["lastId"]) == ("127.0.0.1", delivery["id"])
