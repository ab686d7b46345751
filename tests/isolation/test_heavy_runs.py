"""Runs whose data or expressions cost too much for the worker's event loop."""

import json
import re
import signal

import psutil
import pytest

from stepwell.core.limits import LIGHT_BYTES, RUN_BYTES_IN_FLIGHT
from tests.cli.test_operating import Cli
from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.steps import code, filter_, for_each, http, loop, set_, where
from tests.support.tools import connect, tool
from tests.support.waiting import until

ROWS = [{"n": n, "text": "x" * 1000} for n in range(LIGHT_BYTES // 1000)]
LARGE = json.dumps(ROWS).encode()
COUNT = set_("count", {"n": "{{steps.get.output.body | length}}"})
NEVER = {"or": [where("item", "contains", f"{{{{item}}}}{n}") for n in range(200)]}
ENDLESS = filter_("endless", NEVER)
MANY = ["x"] * 300_000


def forks_of(worker):
    zygotes = [each for each in worker.children() if "zygote" in " ".join(command_of(each))]
    return [fork for each in zygotes for fork in each.children()]


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def fork_holding(stack, run):
    """The subprocess, once it has claimed a step of the run."""
    held = "SELECT FROM run_steps WHERE run_id::text = $1 AND path = '' AND lease_until > now()"
    return until(
        lambda: (forks := forks_of(stack.process)) and stack.sql(held, run["id"]) and forks
    )[0]


def test_a_run_with_a_megabyte_of_data_stays_in_one_local_activity(stack, api, receiver):
    run = api.run(set_("a"), http("b", receiver.url), input=ROWS[:1000])
    events = stack.history(run).events
    assert run["status"] == "FINISHED"
    assert not any(each.HasField("activity_task_scheduled_event_attributes") for each in events)


@pytest.mark.parametrize("on_interrupt", ["repeat", "fail"])
def test_large_answers_are_asked_for_once(api, receiver, on_interrupt):
    receiver.routes["/large"] = Reply(LARGE)
    get = http("get", receiver.url + "/large?n={{item}}", method="POST")
    each = for_each(
        "each",
        get | {"onInterrupt": on_interrupt},
        COUNT,
        items=list(range(5)),
        concurrency=3,
    )
    run = api.run(each)
    assert run.output("each") == [{"n": len(ROWS)}] * 5
    assert receiver.counts() == {f"/large?n={n}": 1 for n in range(5)}


def test_a_step_stays_claimed_while_its_answer_waits_for_a_subprocess(stack, api, receiver):
    receiver.routes["/"] = Reply(LARGE)
    name = api.automation(http("get", receiver.url, method="POST"), COUNT)
    api.start(name, wait=60)
    [zygote] = [each for each in stack.process.children() if "zygote" in str(command_of(each))]
    zygote.suspend()
    try:
        run = api.start(name)
        moving = "SELECT lease_until::text FROM run_steps WHERE run_id::text = $1"
        moving += " AND detail::text LIKE '%waitsFor%' AND lease_until > now()"
        leases = set()
        until(
            lambda: leases.update(map(tuple, stack.sql(moving, run["id"]))) or len(leases) > 1, 20
        )
    finally:
        zygote.resume()
    assert (api.finish(run).output("count"), len(receiver.requests)) == ([{"n": len(ROWS)}], 2)
    losses = "SELECT sum(losses) FROM run_steps WHERE run_id::text = $1"
    assert stack.sql(losses, run["id"])[0][0] == 0


def test_the_next_step_reads_a_large_result_of_quick_code(api):
    make = code("make", f"return {{'text': 'x' * {LIGHT_BYTES * 3 // 2}}}")
    run = api.run(make, set_("count", {"n": "{{steps.make.output.text | length}}"}))
    assert run.output("count") == [{"n": LIGHT_BYTES * 3 // 2}]


def test_items_wait_for_room_while_one_holds_more_than_the_runs_share(stack, api, receiver):
    receiver.routes["/large"] = Reply(b'"%b"' % (b"x" * RUN_BYTES_IN_FLIGHT))
    gate = receiver.hold("/use")
    steps = http("get", f"{receiver.url}/large"), http("use", f"{receiver.url}/use")
    run = api.start(api.automation(for_each("each", *steps, items=[0, 1, 2])))
    receiver.wait_for("/use")
    lease = "SELECT lease_until FROM run_steps WHERE run_id::text = $1 AND path = ''"
    renewals = set()
    until(lambda: renewals.add(stack.sql(lease, run["id"])[0][0]) or len(renewals) > 3)
    assert receiver.counts() == {"/large": 3, "/use": 1}
    gate.set()
    assert (api.finish(run)["status"], receiver.counts()) == ("FINISHED", {"/large": 3, "/use": 3})


def test_a_brief_leg_leaves_its_local_activity_once_its_large_answer_is_stored(
    stack, api, receiver
):
    secret = api.secret(value := unique("token"))
    receiver.routes["/"] = Reply([*ROWS, value])
    get = http("get", receiver.url, headers={"x-key": f"{{{{secrets.{secret}}}}}"})
    run = api.run(get, COUNT)
    assert (run.output("count"), len(receiver.requests)) == ([{"n": len(ROWS) + 1}], 1)
    events = stack.history(run).events
    assert sum(each.HasField("activity_task_scheduled_event_attributes") for each in events) == 1
    assert stack.places_holding(value, run) == []


def test_a_large_answer_does_not_give_away_the_credential_that_it_repeats(api, receiver):
    receiver.routes["/echo"] = lambda request: Reply([request.headers["Authorization"], *ROWS])
    name = connect(api, receiver.url)
    user = api.account(grants=["automation:*:write", f"connection:{name}:run"])
    spell = code("spell", "return {'letters': list(api.items[0]['body'][0])}", memory=256)
    run = user.run(tool("echo", "http", {"url": "/echo"}, name), spell)
    assert ("".join(run.output("spell")[0]["letters"]), len(receiver.requests)) == ("Bearer ***", 1)


def test_pages_that_add_up_to_a_large_output_are_asked_for_once(api, receiver):
    def page(request):
        number = int(request.query["page"])
        return Reply({"rows": [[number, "x" * (LIGHT_BYTES // 3)]] if number <= 5 else []})

    receiver.routes["/"] = page
    paging = {"by": "page", "items": "body.rows", "parameter": "page"}
    count = set_("count", {"n": "{{steps.get.output | length}}"})
    run = api.run(http("get", receiver.url, paging=paging), count)
    assert run.statuses == {"get": "FINISHED", "count": "FINISHED"}
    assert receiver.counts() == {f"/?page={n}": 1 for n in range(1, 7)}


def test_a_loop_whose_output_grows_large_keeps_every_pass(api):
    piece = set_("piece", {"n": "{{loop.index}}", "text": "{{trigger.text}}"})
    numbers = set_("numbers", {"n": "{{item.n}}"}, perItem=True)
    passes = loop("passes", piece, maxPasses=8, collect=True)
    run = api.run(passes, numbers, input={"text": "x" * (LIGHT_BYTES // 4)})
    assert run.output("numbers") == [{"n": n} for n in range(8)]


def test_a_loop_that_has_moved_shows_its_counts_and_no_wait(stack, api, receiver):
    receiver.routes["/large"] = Reply(LARGE)
    gate, cli = receiver.hold("/slow"), Cli(api)
    get = http("get", receiver.url + "/{{item}}")
    each = for_each("each", get, COUNT, items=["large", "large", "slow"], concurrency=1)
    run = api.start(api.automation(each))
    counts, statuses = {"items": 3, "finished": 2, "failed": 0}, set()

    def shows_counts():
        step = api.reread(run).step("each")
        statuses.add(step["status"])
        return step["detail"] == counts

    until(shows_counts)
    assert "WAITING" not in statuses
    assert "PROCESSING 2 of 3 items finished" in cli("get", f"run/{run['id']}")
    let_go = stack.log.read_text().count("has let go of work")
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    assert api.finish(run).step("each")["detail"] == counts
    until(lambda: stack.log.read_text().count("has let go of work") > let_go)
    assert not re.search(f"Completing activity as failed.*{run['id']}", stack.log.read_text())
    gate.set()


def test_a_step_that_finds_no_subprocess_free_says_so_until_it_has_one(api, receiver):
    first, second = receiver.hold("/first"), receiver.hold("/second")
    steps = (
        set_("large", {"rows": ["{{trigger.pad}}"] * 30}),
        http("use", receiver.url + "/{{trigger.gate}}"),
    )
    name = api.automation(for_each("each", *steps))
    pad = {"pad": "x" * (LIGHT_BYTES // 20)}
    holders = [api.start(name, {"gate": "first"} | pad) for _ in range(2)]
    receiver.wait_for("/first", 2)
    run = api.waiting(api.start(name, {"gate": "second"} | pad))
    assert run.step("each")["detail"]["waitsFor"] == "a process for heavy work"
    first.set()
    receiver.wait_for("/second", 1)
    assert "waitsFor" not in api.reread(run).step("each")["detail"]
    second.set()
    assert {api.finish(each)["status"] for each in (*holders, run)} == {"FINISHED"}


def test_a_costly_condition_obeys_its_timeout(api):
    run = api.run(ENDLESS | {"timeout": 1}, input=MANY)
    assert run.step("endless")["error"]["code"] == "timeout"


def test_a_step_whose_process_is_stuck_times_out_and_the_run_goes_on(stack, api, receiver):
    """To its worker, a stopped process is as silent as one that is stuck in C code."""
    receiver.routes["/large"] = Reply(LARGE)
    gate = receiver.hold("/stuck")
    stuck = http("stuck", f"{receiver.url}/stuck") | {"timeout": 3, "onError": "continue"}
    each = for_each("each", http("get", f"{receiver.url}/large"), stuck, items=[0])
    run = api.start(api.automation(each))
    receiver.wait_for("/stuck")
    (fork := fork_holding(stack, run)).suspend()
    run = api.finish(run)
    gate.set()
    assert [item["error"]["code"] for item in run.output("each")] == ["timeout"]
    assert (receiver.counts(), fork.is_running()) == ({"/large": 1, "/stuck": 1}, False)
    losses = "SELECT max(losses) FROM run_steps WHERE run_id::text = $1"
    assert stack.sql(losses, run["id"])[0][0] == 0


def test_cancelling_a_run_kills_the_subprocess_that_computes_for_it(stack, api):
    run = api.start(api.automation(ENDLESS), MANY)
    fork = fork_holding(stack, run)
    assert api.run(set_("bystander"))["status"] == "FINISHED"
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    until(lambda: not fork.is_running())


def test_a_step_whose_process_is_killed_four_times_fails_and_the_run_goes_on(stack, api):
    steps = ENDLESS | {"onError": "continue"}, set_("after")
    run = api.start(api.automation(*steps), MANY)
    for _ in range(4):
        (fork := fork_holding(stack, run)).send_signal(signal.SIGKILL)
        until(lambda fork=fork: not fork.is_running())
    run = api.finish(run)
    assert run.statuses == {"endless": "ERROR", "after": "FINISHED"}
    assert run.step("endless")["error"]["code"] == "worker_lost"
    assert "is run alone" in stack.log.read_text()
