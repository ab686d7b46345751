"""Rate limits on connections and steps, as the service sees them."""

from contextlib import closing

import pytest

from tests.support.api import unique
from tests.support.limited import Limited
from tests.support.mailbox import Mailbox
from tests.support.model import Model, ask, calls, says
from tests.support.receiver import Reply
from tests.support.steps import for_each
from tests.support.tools import connect, refusal_of, tool
from tests.support.waiting import later, seconds_between

HOURLY = {"requests": 1, "per": 3600}


def get(connection, url="/a", id_="get", **fields):
    return tool(id_, "http", {"url": url}, connection, **fields)


def batch(step, size, **fields):
    return for_each("each", step, items=list(range(size)), **{"concurrency": 100} | fields)


def limited(api, receiver, requests, per, **options):
    """A service at /a, and a connection with the same limit and no credentials."""
    service = receiver.routes["/a"] = Limited(requests, per, **options)
    return service, connect(api, receiver.url, rateLimit={"requests": requests, "per": per})


def test_two_runs_together_keep_to_a_connections_limit(api, receiver):
    service, connection = limited(api, receiver, 5, 0.25)
    name = api.automation(batch(get(connection), 15))
    runs = [api.start(name), api.start(name)]
    assert [api.finish(run)["status"] for run in runs] == ["FINISHED"] * 2
    assert (len(service.accepted), service.refused) == (30, 0)
    assert "Authorization" not in receiver.requests[0].headers


def test_retries_and_redirects_are_counted(api, receiver):
    answers = iter([Reply(status=307, headers={"Location": "/a"}), Reply(status=500)] * 2)
    service, connection = limited(api, receiver, 1, 0.2, answer=lambda _: next(answers, Reply()))
    run = api.run(get(connection, retry={"minBackoff": 0}))
    assert (run["status"], len(service.accepted), service.refused) == ("FINISHED", 5, 0)


def test_waiting_frees_the_worker_and_costs_no_attempt_and_none_of_the_timeout(api, receiver):
    service, connection = limited(api, receiver, 1, 2.5)
    step = get(connection, id_="second", timeout=2, onInterrupt="fail", retry={"maxAttempts": 1})
    run = api.start(api.automation(get(connection), step))
    assert api.finish(run).statuses == {"get": "FINISHED", "second": "FINISHED"}
    assert (len(service.accepted), service.refused) == (2, 0)


def test_a_wait_between_redirects_is_not_the_requests_time(api, receiver):
    answers = iter([Reply(status=307, headers={"Location": "/a"})])
    service, connection = limited(api, receiver, 1, 2.5, answer=lambda _: next(answers, Reply()))
    run = api.run(get(connection, timeout=2))
    assert (run["status"], len(service.accepted), service.refused) == ("FINISHED", 2, 0)


def test_paging_goes_on_after_a_wait_from_the_page_that_it_had_reached(stack, api, receiver):
    def page(request):
        number = int(request.query.get("after", 0))
        return Reply({"items": [{"n": number}], "next": number + 1 if number < 4 else None})

    service, connection = limited(api, receiver, 2, 1.8, answer=page)
    paging = {"by": "cursor", "items": "body.items", "next": "body.next", "parameter": "after"}
    run = api.run(tool("get", "http", {"url": "/a", "paging": paging}, connection))
    assert run.output("get") == [{"n": n} for n in range(5)]
    assert (len(service.accepted), service.refused) == (5, 0)
    assert run.step("get")["detail"]["pages"] == 5
    assert stack.sql("SELECT FROM run_steps WHERE run_id = $1 AND type = 'part'", run["id"])


def test_a_page_that_repeats_the_one_before_a_wait_is_noticed(api, receiver):
    _, connection = limited(api, receiver, 1, 2.5, answer=lambda _: Reply({"items": [1]}))
    paging = {"by": "page", "items": "body.items", "parameter": "page"}
    run = api.run(tool("get", "http", {"url": "/a", "paging": paging}, connection))
    assert (run.step("get")["error"]["code"], len(receiver.requests)) == ("paging_failed", 2)


def test_a_step_says_what_it_waits_for_and_a_batch_has_one_place(stack, api, receiver):
    _, connection = limited(api, receiver, 1, 50)
    large = api.waiting(api.start(api.automation(batch(get(connection), 500, concurrency=20))))
    cause = f'the rate limit of the connection "{connection}" (1 request in 50 s)'
    assert large.step("each")["detail"]["waitsFor"] == cause
    assert f"for {cause} until" in stack.cli("get", f"run/{large['id']}").stdout

    def seconds_to_wait(run):
        return seconds_between(later(0), api.waiting(run).step("get")["detail"]["waitsUntil"])

    single = api.automation(get(connection))
    behind = api.start(single)
    assert seconds_to_wait(behind) < 100
    for run in (large, behind):
        api.ok("POST", f"/v1/runs/{run['id']}/cancel")
    assert not stack.sql("SELECT FROM rate_queue WHERE waiter_id = $1", large["id"])
    assert seconds_to_wait(api.start(single)) < 50
    assert len(receiver.requests) == 1


@pytest.mark.parametrize("per", [1, 3600])
def test_a_failing_batch_calls_off_the_items_that_have_sent_nothing(api, receiver, per):
    _, connection = limited(api, receiver, 1, per, answer=lambda _: Reply(status=500))
    run = api.run(batch(get(connection), 50))
    assert (run["status"], run.step("each")["error"]["code"]) == ("ERROR", "item_failed")
    assert len(receiver.requests) < 10
    assert run.step("each")["detail"]["failed"] == len(receiver.requests)
    last = api.get(f"/v1/runs/{run['id']}/steps", path="each/49")["items"]
    assert [each["status"] for each in last] == ["CANCELLED"]


def test_a_failing_batch_finishes_the_held_items_that_have_had_an_effect(api, receiver):
    _, connection = limited(api, receiver, 1, 2, answer=lambda _: Reply(status=500))
    receiver.routes["/first"] = lambda _: receiver.wait_for("/first", 2) or Reply()
    steps = get(None, f"{receiver.url}/first", "first"), get(connection)
    run = api.run(for_each("each", *steps, items=[0, 1]))
    assert (run["status"], receiver.counts()) == ("ERROR", {"/first": 2, "/a": 2})


def test_a_single_request_goes_between_those_of_a_batch(api, receiver):
    _, connection = limited(api, receiver, 1, 0.2)
    single = api.automation(get(connection, "/a?single"))
    large = api.start(api.automation(batch(get(connection), 1000)))
    receiver.wait_for("/a")
    assert api.start(single, wait=120)["status"] == "FINISHED"
    assert api.reread(large)["status"] == "PROCESSING"
    assert len(receiver.requests) < 100


def test_a_key_is_shared_by_the_steps_of_one_account_alone(api, receiver):
    def start(account, shop):
        step = get(None, receiver.url, rateLimit={"key": key + "-{{trigger.shop}}", **HOURLY})
        return account.start(account.automation(step), {"shop": shop})

    key, other = unique("key"), api.account(roles=["AUTOMATION_ADMIN"])
    for account, shop in [(other, "north"), (api, "north"), (api, "south")]:
        assert account.finish(start(account, shop))["status"] == "FINISHED"
    detail = api.waiting(start(api, "north")).step("get")["detail"]
    assert detail["waitsFor"] == f'the rate limit of the key "{key}-north" (1 request in 3600 s)'
    assert len(receiver.requests) == 3


def test_a_step_held_by_its_own_limit_uses_none_of_its_connections(api, receiver):
    _, connection = limited(api, receiver, 2, 3600)
    api.waiting(api.start(api.automation(batch(get(connection, rateLimit=HOURLY), 3))))
    assert api.run(get(connection, rateLimit=HOURLY))["status"] == "FINISHED"
    assert len(receiver.requests) == 2


def test_an_agents_calls_wait_their_turn_without_the_model_hearing_of_it(api, receiver):
    service, connection = limited(api, receiver, 1, 2.5)
    model = Model(receiver, calls(("http", {}), ("http", {})), says("Done"))
    tools = [{"tool": "http", "connection": connection, "with": {"url": "/a"}}]
    run = api.run(ask("ask", model.agent(api, tools=tools)))
    assert (run.output("ask"), len(model.requests)) == ([{"text": "Done"}], 2)
    assert (len(service.accepted), service.refused) == (2, 0)


def test_tools_of_other_protocols_are_held_back_too(api):
    with closing(Mailbox()) as mailbox:
        api.apply(mailbox.connection(name := unique("mail")) | {"rateLimit": HOURLY})
        letter = tool("send", "smtp.send", {"to": "a@example.com", "subject": "Hello"}, name)
        event = tool("publish", "event.publish", {"type": "CUSTOM_PACED"}, rateLimit=HOURLY)
        for step in (letter, event):
            detail = api.waiting(api.start(api.automation(batch(step, 2)))).step("each")["detail"]
            assert (detail["ended"], "rate limit" in detail["waitsFor"]) == (1, True)
        assert len(mailbox.to("a@example.com")) == 1


def test_a_limit_is_checked_on_saving(api):
    def refusal(**limit):
        return refusal_of(api, get(None, "https://a.example", rateLimit=limit))

    assert '"per"' in refusal(requests=5)
    assert '"requests"' in refusal(requests=0, per=1)
    assert "nowhere" in refusal(key="{{steps.nowhere.output}}", **HOURLY)
