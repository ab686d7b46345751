"""What a run does by itself for a service: it pauses when asked to, and keeps to its share."""

from contextlib import closing

from stepwell.core import limits
from tests.support.limited import Limited
from tests.support.receiver import Receiver, Reply
from tests.support.steps import for_each, http, wait
from tests.support.waiting import until

PAUSED = "the end of a pause that the service asked for"
FOR_AN_HOUR = Reply(status=429, headers={"Retry-After": "3600"})


def test_a_batch_gets_through_with_only_retry(api, receiver):
    service = receiver.routes["/a"] = Limited(10, 1)
    step = http("get", f"{receiver.url}/a") | {"retry": {"maxAttempts": 3, "maxBackoff": 1}}
    run = api.run(for_each("each", step, items=list(range(45)), concurrency=100))
    assert (run["status"], len(service.accepted)) == ("FINISHED", 45)
    assert service.refused < 35 + 20


def test_a_service_that_turns_everything_away_uses_up_the_attempts(api, receiver):
    receiver.routes["/a"] = Reply(status=429, headers={"Retry-After": "0"})
    step = http("get", f"{receiver.url}/a") | {"retry": {"maxAttempts": 3, "minBackoff": 0}}
    run = api.run(for_each("each", http("fine", receiver.url), step, items=[1]))
    assert (run["status"], len(receiver.to("/a"))) == ("ERROR", 3)


def test_a_pause_holds_later_steps_of_the_run_but_no_other_destination_or_run(api, receiver):
    receiver.routes["/a"] = FOR_AN_HOUR
    with closing(Receiver()) as elsewhere:
        name = api.automation(
            http("refused", f"{receiver.url}/a", failOnError=False),
            http("elsewhere", elsewhere.url),
            http("held", f"{receiver.url}/b"),
        )
        run = api.waiting(api.start(name))
    assert run.statuses == {"refused": "FINISHED", "elsewhere": "FINISHED", "held": "WAITING"}
    assert run.step("held")["detail"]["waitsFor"] == PAUSED
    [shown] = api.account(grants=[f"automation:{name}:read"]).get("/v1/overview")["waiting"]
    assert (shown["reason"], shown["waitsFor"]) == ("held", PAUSED)
    assert api.run(http("get", f"{receiver.url}/c"))["status"] == "FINISHED"
    assert receiver.counts() == {"/a": 1, "/c": 1}


def test_a_large_detail_names_a_wait_only_while_it_lasts(api, receiver):
    receiver.routes["/a"], url = FOR_AN_HOUR, f"{receiver.url}/{'b' * 20_000}"
    steps = http("refused", f"{receiver.url}/a", failOnError=False), http("held", url)
    run = api.waiting(api.start(api.automation(*steps)))
    detail = run.step("held")["detail"]
    assert (detail["url"], detail["waitsFor"]) == (url, PAUSED)
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    detail = api.finish(run).step("held")["detail"]
    assert (detail["url"], detail.keys() & {"waitsFor", "waitsUntil"}) == (url, set())


def test_a_pause_reaches_a_branch_that_is_under_way(api, receiver):
    receiver.routes["/a"] = lambda _: receiver.wait_for("/slow") or FOR_AN_HOUR
    slow = receiver.hold("/slow")
    steps = http("slow", f"{receiver.url}/slow"), wait("w", seconds=0.1), http("held", receiver.url)
    refused = http("refused", f"{receiver.url}/a", after="trigger", failOnError=False)
    run = api.start(api.automation(for_each("each", *steps, items=[1]), refused))
    until(lambda: api.reread(run).statuses["refused"] == "FINISHED")
    slow.set()
    assert api.waiting(run).step("each")["detail"]["waitsFor"] == PAUSED
    assert not receiver.to("/")


def test_an_answer_that_accepts_pauses_nothing(api, receiver):
    receiver.routes["/a"] = Reply(status=202, headers={"Retry-After": "3600"})
    steps = (http(id_, f"{receiver.url}/a") for id_ in ("first", "second"))
    assert api.run(*steps)["status"] == "FINISHED"


def test_nested_loops_in_parallel_branches_keep_to_the_runs_share(stack, api, receiver):
    def branch(name):
        get = http(f"get-{name}", f"{receiver.url}/a")
        inner = for_each(f"inner-{name}", get, items=list(range(13)), concurrency=100)
        return for_each(name, inner, items=list(range(10)), concurrency=100, after="trigger")

    answers = receiver.hold("/a")
    run = api.start(api.automation(branch("left"), branch("right")))
    receiver.wait_for("/a", limits.RUN_REQUESTS)
    assert api.run(http("get", receiver.url))["status"] == "FINISHED"
    assert len(receiver.to("/a")) == limits.RUN_REQUESTS
    answers.set()
    assert (api.finish(run)["status"], len(receiver.to("/a"))) == ("FINISHED", 260)
