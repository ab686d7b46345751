import asyncio
import threading
from collections import defaultdict
from itertools import pairwise
from uuid import uuid4

import asyncpg
import pytest

from stepwell.resources.executions import bucket_store, buckets
from tests.support.processes import Sleeper
from tests.support.receiver import Reply
from tests.support.steps import main
from tests.support.waiting import later, seconds_between, until


class Bucket:
    """Jobs, by name, that run until they are let go."""

    def __init__(self, api, receiver):
        self.api, self.receiver, self.key = api, receiver, uuid4().hex
        self.gates = defaultdict(threading.Event)
        self.jobs = {}
        receiver.routes["/"] = lambda request: (
            self.gates[request.json["name"]].wait(120) and Reply()
        )

    def template(self, limit, retry=None, **concurrency):
        body = f"""
            assert api.job.attempt > api.input("failures", 0)
            api.http.post("{self.receiver.url}", body=api.input(), timeout=120)
        """
        options = {"concurrency": {"key": self.key, "limit": limit, **concurrency}}
        return self.api.template(main(body), options=options | ({"retry": retry} if retry else {}))

    def start(self, template, name, failures=0, **fields):
        self.jobs[name] = self.api.start_job(
            template, {"name": name, "failures": failures}, **fields
        )
        return self.jobs[name]

    def finish(self, name):
        self.gates[name].set()
        return self.api.finish(self.jobs[name])

    def started(self, number):
        self.receiver.wait_for("/", number)
        return [request.json["name"] for request in self.receiver.requests]

    def waiting(self):
        return [
            name
            for name, job in self.jobs.items()
            if self.api.finish(job, 0)["waitReason"] == "concurrency"
        ]


@pytest.fixture
def bucket(api, receiver):
    bucket = Bucket(api, receiver)
    yield bucket
    for name in bucket.jobs:
        bucket.gates[name].set()


def test_templates_share_a_bucket_first_come_first_served(bucket):
    templates = [bucket.template(1), bucket.template(1)]
    for n in range(6):
        bucket.start(templates[n % 2], n)
    assert bucket.waiting() == [1, 2, 3, 4, 5]
    jobs = [bucket.finish(n) for n in range(6)]
    assert bucket.started(6) == list(range(6))
    assert all(seconds_between(a["finishedAt"], b["startedAt"]) > 0 for a, b in pairwise(jobs))


def test_a_job_starts_only_below_its_own_limit_and_is_not_overtaken(bucket):
    wide, narrow = bucket.template(3), bucket.template(1)
    for name, template in [("a", wide), ("b", wide), ("narrow", narrow), ("c", wide)]:
        bucket.start(template, name)
    bucket.finish("a")
    assert bucket.waiting() == ["narrow", "c"]
    bucket.finish("b")
    assert set(bucket.started(4)[2:]) == {"narrow", "c"}


def test_when_the_holder_is_cancelled_exactly_one_of_five_starts_after_it_has_gone(api, bucket):
    sleeper = Sleeper()
    holder = api.start_job(
        api.template(main(sleeper.code), options={"concurrency": {"key": bucket.key}})
    )
    template = bucket.template(1)
    for n in range(5):
        bucket.start(template, n)
    until(sleeper.is_running)
    api.act(holder, "cancel", wait=0)
    assert (bucket.started(1), sleeper.is_running(), bucket.waiting()) == ([0], False, [1, 2, 3, 4])


def test_cancelling_a_waiter_at_the_head_lets_those_behind_it_in(api, bucket):
    wide = bucket.template(2)
    bucket.start(wide, "a")
    head = bucket.start(bucket.template(1), "narrow")
    bucket.start(wide, "b")
    api.act(head, "cancel")
    assert sorted(bucket.started(2)) == ["a", "b"]


def test_a_healthy_job_keeps_its_slot_past_its_ttl_and_waiters_do_not_poll(stack, api, bucket):
    template = bucket.template(1, ttl=3)
    holder, waiter = bucket.start(template, "holder"), bucket.start(template, "waiter")
    until(lambda: stack.history(waiter).events[-1].HasField("marker_recorded_event_attributes"))
    events = len(stack.history(waiter).events)
    until(lambda: (api.finish(holder, 0)["processingTime"]["seconds"] or 0) > 7)
    assert (bucket.waiting(), len(stack.history(waiter).events)) == (["waiter"], events)
    assert bucket.finish("holder")["status"] == "FINISHED"


def test_backoff_holds_no_slot_and_run_now_and_manual_retries_wait_for_one(api, bucket):
    retried = api.finish(
        bucket.start(bucket.template(1, {"minBackoff": 600}), "retried", failures=1)
    )
    bypassing = bucket.template(1, {"maxAttempts": 1, "bypassConcurrency": True})
    failed = api.finish(bucket.start(bypassing, "manual", failures=1))
    scheduled = bucket.start(bypassing, "scheduled", scheduledFor=later(600))
    bucket.start(bypassing, "holder")
    assert bucket.started(1) == ["holder"]
    bucket.jobs |= {
        "retried": api.act({"id": retried["childId"]}, "run-now"),
        "manual": api.act(failed, "retry"),
        "scheduled": api.act(scheduled, "run-now"),
    }
    assert bucket.waiting() == ["retried", "manual", "scheduled"]
    for name in ("holder", "retried", "manual", "scheduled"):
        assert bucket.finish(name)["status"] == "FINISHED"
    assert bucket.started(4) == ["holder", "retried", "manual", "scheduled"]


def test_an_automatic_retry_may_bypass_a_full_bucket(api, bucket):
    template = bucket.template(1, {"minBackoff": 600, "bypassConcurrency": True})
    failed = api.finish(bucket.start(template, "retried", failures=1))
    bucket.start(template, "holder")
    api.act({"id": failed["childId"]}, "run-now")
    assert sorted(bucket.started(2)) == ["holder", "retried"]


def test_a_key_from_the_input_makes_a_bucket_for_each_value(api, receiver):
    receiver.hold("/")
    key = uuid4().hex + "-{{input.customer.id}}"
    name = api.template(
        main(f"api.http.get('{receiver.url}')"), options={"concurrency": {"key": key}}
    )
    jobs = [api.start_job(name, {"customer": {"id": id_}}) for id_ in (1, 2, 1)]
    assert [job["waitReason"] == "concurrency" for job in jobs] == [False, False, True]
    assert jobs[1]["concurrencyKey"].endswith("-2")
    for input_ in ({}, {"customer": {"id": None}}):
        response = api.send("POST", f"/v1/job-templates/{name}/jobs", {"input": input_})
        assert (response.status_code, "input.customer.id" in response.text) == (422, True)


def test_jobs_that_come_due_just_as_they_are_checked_are_not_left_waiting(api):
    name = api.template(main("pass"), options={"concurrency": {"key": uuid4().hex + "{{input.n}}"}})
    jobs = [
        api.start_job(name, {"n": n}, scheduledFor=later(0.02 + n % 20 / 200)) for n in range(60)
    ]
    assert {api.finish(job, 60)["status"] for job in jobs} == {"FINISHED"}


def test_a_retry_returns_to_its_bucket_once_bypassing_is_turned_off(api, bucket):
    template = bucket.template(1, {"minBackoff": 600, "bypassConcurrency": True})
    first = api.finish(bucket.start(template, "retried", failures=2))
    options = {"concurrency": {"key": bucket.key}, "retry": {"minBackoff": 600}}
    api.apply({"kind": "JobTemplate", "name": template, "component": template, "options": options})
    bucket.start(template, "holder")
    second = api.act({"id": first["childId"]}, "run-now", wait=60)
    assert api.act({"id": second["childId"]}, "run-now")["waitReason"] == "concurrency"


def test_a_retry_into_another_bucket_does_not_wait_for_the_old_one(stack, api):
    """Two retries that swap buckets would otherwise each hold what the other waits for."""
    old_key, source = uuid4().hex, main("raise ValueError")
    failed = api.job(source, options={"concurrency": {"key": old_key, "limit": 1}})
    template = {"kind": "JobTemplate", "name": failed["template"], "component": failed["template"]}
    api.apply(template | {"options": {"concurrency": {"key": uuid4().hex, "limit": 1}}})

    async def retry_while_the_old_bucket_is_locked():
        sql = await asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"])
        try:
            async with sql.transaction():
                await bucket_store.lock(sql, buckets.bucket_of(old_key))
                retries = (asyncio.to_thread(api.act, failed, "retry") for _ in range(4))
                return await asyncio.wait_for(asyncio.gather(*retries), 60)
        finally:
            await sql.close()

    assert len({each["id"] for each in asyncio.run(retry_while_the_old_bucket_is_locked())}) == 1
