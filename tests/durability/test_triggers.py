import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.hooks import Hook
from tests.support.steps import set_
from tests.support.waiting import until


@pytest.mark.timeout(600)
def test_1000_events_to_3_targets_make_3000_executions_although_the_stack_is_killed(own_stack):
    stack = own_stack.start()
    for _ in range(3):
        stack.api.subscribe({"automation": stack.api.automation(set_("a"))}, type="CUSTOM_TICK")
    accepted = set()

    def publish(n):
        """As a careful client does: whatever got no answer is sent again, under the same key."""
        try:
            response = stack.api.send(
                "POST",
                "/v1/events",
                {"type": "CUSTOM_TICK", "message": n},
                {"Idempotency-Key": str(n)},
            )
        except httpx.TransportError:
            return
        if response.is_success:
            accepted.add(n)

    with ThreadPoolExecutor(8) as pool:
        pool.map(publish, range(500))
        until(lambda: len(accepted) > 400, 200)
        stack.kill()
    stack.start()
    # What was stored and never answered must be fanned out with no help from its client.
    until(lambda: not stack.sql("SELECT FROM events WHERE finished_at IS NULL"), 200)
    with ThreadPoolExecutor(8) as pool:
        pool.map(publish, set(range(1000)) - accepted)
    until(lambda: not stack.sql("SELECT FROM runs WHERE finished_at IS NULL LIMIT 1"), 300)
    counts = """SELECT count(*), count(DISTINCT (definition_id, cause_id)), count(DISTINCT cause_id)
                FROM runs WHERE status = 'FINISHED'"""
    assert tuple(stack.sql(counts)[0]) == (3000, 3000, 1000)


def test_two_apis_and_two_workers_make_one_firing_by_the_real_clock(own_stack):
    stack = own_stack.start()
    stack.add_worker()
    definition = {
        "kind": "Automation",
        "name": "tick",
        "trigger": {"mode": "schedule", "cron": "* * * * *"},
        "steps": [set_("a")],
    }
    for api in (stack.api, stack.add_api()):
        api.apply(definition)
    until(lambda: stack.api.runs_of("tick"), 90)
    stack.api.ok("POST", "/v1/automations/tick/schedule/pause")
    [firing] = stack.api.get("/v1/automations/tick/schedule/firings")["items"]
    [run] = stack.api.runs_of("tick")
    assert (firing["nominalTime"], firing["started"]["id"]) == (run["nominalTime"], run["id"])
    assert firing["nominalTime"].endswith(":00.000000Z")


def test_a_delivery_that_cannot_be_stored_is_not_acknowledged(own_stack):
    stack = own_stack.start()
    hook = Hook(stack.api, {"mode": "app", "provider": "github", "secret": stack.api.secret("s")})
    hook.url = hook.url.replace(stack.api.url, stack.add_api().url)
    assert hook.post().status_code == 200
    stack.process.suspend()
    stack.child("postgres").send_signal(signal.SIGQUIT)
    until(lambda: hook.post().status_code == 503)


def test_a_webhook_in_flight_when_the_stack_is_killed_is_sent_again_with_its_id(
    own_stack, receiver
):
    stack, gate = own_stack.start(), receiver.hold("/")
    delivery = stack.api.ok("POST", "/v1/webhooks", {"url": receiver.url, "maxRetries": 0})
    receiver.wait_for("/")
    stack.kill()
    gate.set()
    assert stack.start().api.get(f"/v1/webhooks/{delivery['id']}", wait=120)["status"] == "FINISHED"
    assert [each.headers["webhook-id"] for each in receiver.requests] == [delivery["id"]] * 2
