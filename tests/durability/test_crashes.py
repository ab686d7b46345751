"""Real processes, killed and paused. The receiver counts what happened twice."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.api import Api
from tests.support.brief_jobs import brief_template
from tests.support.receiver import Reply
from tests.support.steps import for_each, http, loop, main, set_
from tests.support.waiting import until

ITEMS = list(range(60))
CONCURRENCY = 4


def start_and_reach_the_middle(api, receiver):
    """Returns a run with items 30 to 33 in flight, and the gate that holds them."""
    gate = receiver.hold("/item", when=lambda request: int(request.target.split("=")[1]) >= 30)
    item = [
        http("head", receiver.url + "/head?n={{item}}"),
        http("get", receiver.url + "/item?n={{item}}"),
        set_("n", {"n": "{{item}}"}),
    ]
    each = for_each("each", *item, items="{{trigger}}", concurrency=CONCURRENCY)
    name = api.automation(
        http("first", f"{receiver.url}/first"),
        loop("once", each, maxPasses=1),
        http("last", f"{receiver.url}/last"),
    )
    run = api.start(name, ITEMS)
    receiver.wait_for("/item", 30 + CONCURRENCY)
    return run, gate


def assert_only_what_was_in_flight_repeated(run, receiver):
    assert (run["status"], run.output("once")) == ("FINISHED", [{"n": n} for n in ITEMS])
    counts = receiver.counts()
    assert len(counts) == 2 * len(ITEMS) + 2
    assert {target: n for target, n in counts.items() if n > 1} == {
        f"/item?n={n}": 2 for n in range(30, 34)
    }
    keys = {(request.target, request.headers["Idempotency-Key"]) for request in receiver.requests}
    assert len(keys) == len(counts)


@pytest.mark.parametrize("victim", ["everything", "the worker"])
def test_after_kill_9_the_same_command_picks_up_where_it_was(own_stack, receiver, victim):
    stack = own_stack.start()
    before = stack.client
    run, gate = start_and_reach_the_middle(stack.api, receiver)
    stack.kill() if victim == "everything" else stack.process.kill()
    gate.set()
    stack.start()
    assert_only_what_was_in_flight_repeated(stack.api.finish(run), receiver)
    assert stack.client["apiKey"] == before["apiKey"]


def test_a_worker_paused_for_25_seconds_beside_another_changes_nothing_when_it_wakes(
    own_stack, receiver
):
    stack = own_stack.start()
    run, gate = start_and_reach_the_middle(stack.api, receiver)
    stack.add_worker()
    api = stack.add_api()
    stack.process.suspend()
    wake_at = time.monotonic() + 25
    gate.set()
    until(lambda: time.monotonic() >= wake_at)
    finished = api.finish(run)
    records = stack.sql("SELECT * FROM run_steps ORDER BY path, step_id")
    stack.process.resume()
    assert stack.stop() == 0  # Stopping waits for whatever the woken worker still does.
    assert_only_what_was_in_flight_repeated(finished, receiver)
    assert stack.start().sql("SELECT * FROM run_steps ORDER BY path, step_id") == records


def test_sigterm_stops_everything_and_hands_work_over(own_stack, receiver):
    stack = own_stack.start()
    run, gate = start_and_reach_the_middle(stack.api, receiver)
    children = stack.process.children(recursive=True)
    assert stack.stop() == 0
    assert [
        each for each in children if each.is_running() and each.status() != psutil.STATUS_ZOMBIE
    ] == []
    gate.set()
    assert_only_what_was_in_flight_repeated(stack.start().api.finish(run), receiver)


def test_a_start_accepted_while_temporal_is_down_runs_when_it_returns(own_stack, receiver):
    stack = own_stack.start()
    stack.process.suspend()  # Or it would bring Temporal straight back.
    stack.kill_server("temporal")
    api = stack.add_api()
    name = api.automation(http("get", receiver.url))
    run = api.start(name)
    cancelled = api.start(name)
    job = api.start_job(api.template(main("return 1")))
    assert api.ok("POST", f"/v1/runs/{cancelled['id']}/cancel")["status"] == "CANCELLED"
    assert api.send("GET", "/readyz").json() == {"postgres": "ok", "temporal": "unavailable"}
    receiver.routes["/openapi"] = Reply({"openapi": "3.0.3", "paths": {"/a": {"get": {}}}})
    api.apply({"kind": "Toolset", "name": "late", "openapi": {"url": f"{receiver.url}/openapi"}})
    with ThreadPoolExecutor(1) as pool:
        waiting_for_an_errand = pool.submit(api.get, "/v1/tools", toolset="late")
        assert api.finish(run, 1)["status"] == "PENDING"
        stack.process.resume()
        assert len(waiting_for_an_errand.result()["items"]) == 1
    assert (api.finish(run)["status"], api.finish(job)["result"]) == ("FINISHED", 1)
    assert len(receiver.to("/")) == 1


@pytest.mark.parametrize("server", ["postgres", "temporal"])
def test_a_server_that_is_killed_comes_back_and_work_in_flight_goes_on(own_stack, receiver, server):
    stack, gate = own_stack.start(), receiver.hold("/")
    api = stack.api
    run = api.start(
        api.automation(http("slow", receiver.url), http("next", f"{receiver.url}/next"))
    )
    job = api.start_job(api.template(main(f"return api.http.get('{receiver.url}')['status']")))
    receiver.wait_for("/", 2)
    stack.kill_server(server)
    until(lambda: api.send("GET", "/readyz").is_success)
    gate.set()
    assert (api.finish(run)["status"], api.finish(job)["result"]) == ("FINISHED", 200)
    assert receiver.counts() == {"/": 2, "/next": 1}
    sockets = stack.child(server).net_connections("tcp")
    listening = {f"127.0.0.1:{each.laddr.port}" for each in sockets if each.status == "LISTEN"}
    denied = Path(stack.server_env["STEPWELL_LOCAL_SERVERS_FILE"])
    assert listening
    until(lambda: listening <= set(denied.read_text().strip().split(",")))


def test_while_postgres_is_down_the_api_says_so_and_a_worker_can_still_stop(own_stack):
    stack = own_stack.start()
    api, worker = stack.add_api(), stack.add_worker()
    stack.process.suspend()
    stack.child("postgres").send_signal(signal.SIGQUIT)
    until(lambda: api.send("GET", "/v1/runs").status_code == 503)
    assert "PostgreSQL is not available" in Api(api.url, api.key).send("GET", "/v1/runs").text

    async def start_runs(client):
        for n in range(20):  # More than the suspended worker's open polls can swallow.
            argument = {"automation": "any"}
            await client.start_workflow(
                "AutomationRun", argument, id=f"run-{n}", task_queue="stepwell"
            )

    stack.temporal(start_runs)
    until(lambda: '"workflow_id": "run-' in stack.log.read_text())
    worker.terminate()
    assert worker.wait(60) == 0


def test_a_job_whose_worker_is_killed_fails_and_its_code_does_not_run_again(own_stack, receiver):
    stack = own_stack.start()
    receiver.hold("/")
    brief, _ = brief_template(stack)
    regular = stack.api.template(main(f"api.http.get('{receiver.url}')"))
    jobs = [stack.api.start_job(name, {"url": receiver.url}) for name in (brief, regular)]
    receiver.wait_for("/", 2)
    stack.api.job(main("pass"))  # This leaves a spare sandbox.

    def sandboxes():
        return [each for each in stack.process.children() if each.name() == "bwrap"]

    until(lambda: len(sandboxes()) == 3)
    sandbox = [each for first in sandboxes() for each in (first, *first.children(recursive=True))]
    stack.process.kill()
    until(
        lambda: (
            not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in sandbox)
        )
    )
    for job in map(stack.start().api.finish, jobs):
        assert (job["status"], job["error"]["code"]) == ("ERROR", "worker_lost")
        until(lambda job=job: stack.workflow_status(job) == "FAILED")
    assert len(receiver.requests) == 2
