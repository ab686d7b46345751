"""What else a flood could fill: interpreters, connections, and the time of firings and polls."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import asyncpg
import pytest
from temporalio import activity, workflow
from temporalio.exceptions import ApplicationError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from stepwell.activities.messages import OVER_SHARE
from stepwell.adapters.sandbox import light
from stepwell.adapters.sandbox.program import Program
from stepwell.adapters.settings import Settings
from stepwell.core.fairness import Share, charged_to
from stepwell.core.logs import Log
from stepwell.core.masking import Masker
from stepwell.resources.backend import Backend
from stepwell.resources.executions import bucket_store
from stepwell.resources.executions.buckets import bucket_of
from stepwell.resources.timers.firing import fire_on_time
from stepwell.workflows import calling
from tests.support.api import unique
from tests.support.steps import http, main, set_
from tests.support.waiting import until


def test_one_automation_cannot_take_every_light_interpreter(monkeypatch):
    monkeypatch.setattr(light, "_PROCESSES", 4)

    async def scenario():
        asking, gate = asyncio.Queue(), asyncio.Event()

        async def hold(*_):
            asking.put_nowait(None)
            await gate.wait()

        async def run(key, body):
            program = Program(main(body), {"user": {}}, hold, Log(Masker()), 60, 64, lambda: 1e9)
            with charged_to(Share(key)):
                return await runtime.run(program)

        async with light.LightRuntime.open() as runtime, asyncio.timeout(60):
            flood = asyncio.gather(*(run("flood", "api.input()\nreturn 1") for _ in range(6)))
            for _ in range(3):
                await asking.get()
            assert (await run("other", "return 2"), asking.qsize()) == (2, 0)
            gate.set()
            assert await flood == [1] * 6

    asyncio.run(scenario())


def test_requests_that_are_stuck_in_the_database_leave_connections_for_others(stack, receiver):
    api, key, gate = stack.api, unique("bucket"), receiver.hold("/slow")
    name = api.automation(set_("only"), concurrency={"key": key})
    running = api.start(api.automation(http("slow", f"{receiver.url}/slow")))
    receiver.wait_for("/slow")
    blocked = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    lease = "SELECT lease_until FROM run_steps WHERE run_id = $1", running["id"]
    with asyncio.Runner() as loop, ThreadPoolExecutor(12) as senders:
        sql = loop.run(asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"]))
        try:
            loop.run(sql.execute("BEGIN"))
            loop.run(bucket_store.lock(sql, bucket_of(key)))
            flood = [senders.submit(api.start, name) for _ in range(12)]
            until(lambda: len(stack.sql(blocked)) == 7)
            before = stack.sql(*lease)
            assert api.run(set_("only"))["status"] == "FINISHED"
            until(lambda: stack.sql(*lease) != before)
            assert len(stack.sql(blocked)) == 7
        finally:
            loop.run(sql.close())
    gate.set()
    assert {api.finish(each.result())["status"] for each in flood} == {"FINISHED"}


@pytest.mark.parametrize("missed", ["latest", "none"])
def test_a_late_firing_is_missed_after_an_outage_and_not_for_busy_workers(stack, api, missed):
    today = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=12)
    trigger = {"mode": "schedule", "cron": f"0 {today.hour} * * *", "missed": missed}
    name = api.automation(set_("only"), trigger=trigger)
    id_, env = UUID(api.get(f"/v1/automations/{name}")["id"]), stack.server_env
    settings = Settings(
        database_url=env["STEPWELL_DATABASE_URL"], encryption_keys=env["STEPWELL_ENCRYPTION_KEYS"]
    )

    async def fire(moment):
        async with Backend.open(settings, stack.client["temporalAddress"]) as backend:
            return await fire_on_time(backend, id_, moment, reached_at=moment)

    [(since,)] = until(lambda: stack.sql("SELECT up_since FROM workers ORDER BY 1 LIMIT 1"))
    assert asyncio.run(fire(today - timedelta(days=2))) == "MISSED"
    stack.sql("UPDATE workers SET up_since = now() - interval '3 days'")
    try:
        assert asyncio.run(fire(today - timedelta(days=1))) == "STARTED"
    finally:
        stack.sql("UPDATE workers SET up_since = $1", since)


def test_polls_of_one_interval_are_spread_over_it(stack, api, receiver):
    poll = {"request": {"url": receiver.url}, "every": 3600}
    trigger = {"mode": "app", "provider": "polling", "poll": poll}
    names = [api.automation(set_("only"), trigger=trigger) for _ in range(4)]
    until(lambda: len(receiver.requests) >= 4)

    def next_poll(name):
        id_ = f"schedule-{api.get(f'/v1/automations/{name}')['id']}"
        described = stack.temporal(lambda client: client.get_schedule_handle(id_).describe())
        return described.info.next_action_times[0]

    assert len(set(map(next_poll, names))) > 1


@workflow.defn
class Offering:
    @workflow.run
    async def run(self):
        return await calling.start_within_share(calling.start_local_activity, "Work", None)


def test_work_in_a_lane_that_nobody_polls_is_offered_again(stack, monkeypatch):
    monkeypatch.setattr(calling, "LONGEST_LANE_WAIT", timedelta(seconds=0.1))
    queue, offers = unique("queue"), []

    @activity.defn(name="Work")
    async def work(_):
        offers.append(activity.info().task_queue)
        if len(offers) == 1:
            raise ApplicationError("No room.", f"{queue}.lane", type=OVER_SHARE, non_retryable=True)

    async def scenario(client):
        options = {"workflows": [Offering], "workflow_runner": UnsandboxedWorkflowRunner()}
        async with Worker(client, task_queue=queue, activities=[work], **options):
            await client.execute_workflow(Offering.run, id=str(uuid4()), task_queue=queue)

    stack.temporal(scenario)
    assert offers == [queue, queue]
