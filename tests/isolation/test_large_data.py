"""Large data in code, jobs, polls, events and outbound webhooks, which subprocesses handle."""

import pytest

from stepwell.core.limits import LIGHT_BYTES
from tests.support.bulk import whole
from tests.support.hooks import Hook
from tests.support.receiver import Reply
from tests.support.steps import code, main, set_, wait, where
from tests.support.waiting import until

LARGE = {"text": "é" * (LIGHT_BYTES // 2 + 1), "n": 2**70}


@pytest.mark.parametrize("runtime", ["light", "cpython"])
def test_code_reads_a_large_answer_and_gives_a_large_result(api, receiver, runtime):
    receiver.routes["/"] = Reply(LARGE)
    fetch = code("fetch", f"return api.http.get({receiver.url!r})['body']", runtime=runtime)
    run = api.run(fetch, set_("n", {"n": "{{steps.fetch.output.n}}"}))
    assert (run.output("n"), len(receiver.requests)) == ([{"n": LARGE["n"]}], 1)
    assert whole(api, run.step("fetch"), "output") == [LARGE]


def test_a_job_reads_a_large_input_and_gives_a_large_result(api):
    job = api.job(main("return [api.input(), api.input('n')]"), LARGE)
    assert whole(api, job, "result") == [LARGE, LARGE["n"]]


def test_a_large_hidden_result_is_masked_in_the_log(api):
    source = f"print('card', 41112222, end='')\nreturn [41112222, 'x' * {LIGHT_BYTES}]"
    job = api.job(main(source), options={"hideResponse": True})
    assert (job["status"], job["result"]) == ("FINISHED", None)
    assert api.logs(job) == ["card ***"]


def test_a_large_hidden_input_is_masked_in_the_log_and_the_result(api):
    source = "card = api.input('cards')[-1]\nprint('card', card)\nreturn [card, 'other']"
    given = {"cards": [f"card{n}" for n in range(500)], "rest": "x" * LIGHT_BYTES}
    job = api.job(main(source), given, options={"hideRequest": True})
    assert (job["status"], job["result"]) == ("FINISHED", ["***", "other"])
    assert api.logs(job) == ["card ***"]


def test_code_makes_a_call_with_very_many_values(api, receiver):
    source = f"return api.http.post({receiver.url!r}, body=[0] * 200_000)['status']"
    run = api.run(code("post", source, runtime="cpython"))
    assert (run.output("post"), [each.json for each in receiver.requests]) == (
        [200],
        [[0] * 200_000],
    )


def test_an_outbound_webhook_with_a_large_body_is_sent_once(api, receiver):
    receiver.routes["/"] = Reply(b"thanks", 202)
    delivery = api.ok("POST", "/v1/webhooks", {"url": receiver.url, "body": LARGE}, wait=60)
    [attempt] = delivery["attempts"]
    assert (delivery["status"], attempt["response"]["body"]) == ("FINISHED", "thanks")
    assert [each.json for each in receiver.requests] == [LARGE]


def test_a_poll_with_a_large_answer_asks_once_and_starts_its_items(api, receiver):
    receiver.routes["/"] = Reply({"rows": [{"id": 1}, {"id": 2}], "rest": LARGE})
    poll = {"request": {"url": receiver.url}, "every": 3600, "items": "body.rows"}
    hook = Hook(api, {"mode": "app", "provider": "polling", "poll": poll | {"existing": "run"}})
    until(lambda: hook.state["polledAt"])
    assert (hook.inputs(), len(receiver.requests)) == ([{"id": 1}, {"id": 2}], 1)


def test_a_large_event_ends_a_wait_and_starts_a_target_whose_filter_it_passes(api):
    name = api.automation(set_("n", {"n": "{{trigger.message.n}}"}))
    type_ = api.subscribe({"automation": name}, filter=where("message.n", "gt", 1))
    awaited = wait("heard", event={"type": type_}, timeout=600)
    number = set_("n", {"n": "{{steps.heard.output.message.n}}"})
    waiting = api.waiting(api.start(api.automation(awaited, number)))
    api.publish(type_, LARGE)
    assert api.finish(waiting).output("n") == [{"n": LARGE["n"]}]
    [run] = until(lambda: api.runs_of(name))
    assert run.output("n") == [{"n": LARGE["n"]}]
