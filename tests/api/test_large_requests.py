"""Large requests are read away from the event loop, and come out as small ones do."""

import asyncio
import json
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from fastapi import FastAPI

from stepwell.adapters.intake import Admission, Intake
from stepwell.adapters.subprocesses.pool import Subprocesses
from stepwell.api.bodies import router_for
from stepwell.api.routes.drafts import Text
from stepwell.core import limits
from stepwell.core.definitions import drafts
from stepwell.core.documents.bodies import MOST_VALUES
from stepwell.core.errors import Malformed
from tests.support.api import unique
from tests.support.assistant import Assistant
from tests.support.data import Database
from tests.support.grpc import Rpc
from tests.support.hooks import Hook, SignedHook
from tests.support.steps import call, http, set_, where


@pytest.mark.parametrize(("has_key", "status"), [(True, 413), (False, 401)])
def test_a_client_that_sends_everything_before_it_reads_hears_the_refusal(api, has_key, status):
    headers = {"Authorization": api.http.headers["authorization"]} if has_key else {}
    request = Request(f"{api.url}/v1/apply", b" " * (limits.REQUEST_BYTES + 1), headers)
    with pytest.raises(HTTPError) as refused:
        urlopen(request)
    with refused.value as answer:
        assert json.load(answer)["status"] == status


ITEMS = [{"id": n, "text": "é\0" * 20} for n in range(1500)]
LARGE = {"shop": "north", "id": 2**70, "items": ITEMS}


def test_a_large_input_arrives_whole_in_its_bucket_and_starts_once(api):
    values = {"id": "{{trigger.id}}", "last": "{{trigger.items[-1]}}"}
    name = api.automation(set_("a", values), concurrency={"key": "{{trigger.shop}}"})
    headers = {"Idempotency-Key": unique("key")}
    run = api.start(name, LARGE, wait=60, headers=headers)
    assert run.output("a") == [{"id": 2**70, "last": ITEMS[-1]}]

    again = api.ok("POST", f"/v1/runs/{run['id']}/retry", {"fromStep": "a"}, wait=60)
    assert again.output("a") == run.output("a")

    path = f"/v1/automations/{name}/runs"
    spaced = json.dumps({"input": LARGE}, indent=1)
    assert api.http.post(path, content=spaced, headers=headers).json()["id"] == run["id"]
    assert api.send("POST", path, {"input": LARGE | {"id": 1}}, headers).status_code == 409
    refused = api.send("POST", path, {"input": {"items": ITEMS}})
    assert "The concurrency key needs trigger.shop" in refused.json()["detail"]


def test_a_large_form_becomes_the_input_of_a_webhooks_run(api):
    hook = Hook(api, {"mode": "webhook", "response": "{{trigger.n[-1]}}"})
    answer = hook.post(data={"n": list(map(str, range(30_000)))}, params={"wait": 60})
    assert answer.json()["response"] == "29999"


def test_each_item_of_a_large_delivery_is_run_or_dropped(api):
    provider = {
        "kind": "Provider",
        "name": unique("shop"),
        "items": "body.entries",
        "id": "item.id",
        "signature": {"header": "X-Hub-Signature-256", "prefix": "sha256="},
    }
    api.apply(provider)
    hook = SignedHook(api, {"provider": provider["name"], "filter": where("item.shop", "exists")})
    answer = hook.deliver({"entries": [*ITEMS[:300], LARGE]})
    [run_id] = answer.json()["runs"]
    assert api.finish({"id": run_id, "steps": []})["status"] == "FINISHED"
    assert hook.dropped()[-1]["providerId"] == "299"


@pytest.mark.parametrize("padding", [0, 2 * limits.MIB])
def test_a_large_event_has_reached_its_subscriptions_when_it_is_answered(api, padding):
    type_, target = unique("CUSTOM_TEST"), {"automation": api.automation(set_("a"))}
    api.subscribe(target, type=type_, filter=where("message.items[-1].id", "ne", 1499))
    event = api.publish(type_, LARGE | {"padding": "x" * padding})
    again = api.ok("POST", f"/v1/event-history/{event['id']}/replay")
    for each in (event, again):
        assert [target["reason"] for target in each["targets"]] == ["The filter does not match."]


def test_grpc_and_mcp_take_a_large_input_too(stack, api):
    name = api.automation(set_("a", {"last": "{{trigger.items[-1].id}}"}))
    rpc = Rpc(stack.client["grpcAddress"], api.key)
    with rpc.channel:
        by_grpc = rpc("StartRun", automation=name, inputJson=json.dumps(LARGE))
    told = Assistant(api).text("start_run", automation=name, input=LARGE, wait=0)
    by_mcp = json.loads(told.splitlines()[0])  # A notice that the input was cut follows.
    for run in (by_grpc, by_mcp):
        assert api.get(f"/v1/runs/{run['id']}", wait=60).output("a") == [{"last": 1499}]


def test_a_large_outbound_webhook_is_sent_whole_and_shown_masked(api, receiver):
    request = {"url": f"{receiver.url}/large", "body": LARGE, "maskDetails": ["body.shop"]}
    delivery = api.ok("POST", "/v1/webhooks", request, wait=60)
    assert (delivery["status"], "north" in json.dumps(delivery)) == ("FINISHED", False)
    again = api.ok("POST", f"/v1/webhooks/{delivery['id']}/resend", wait=60)
    assert (again["status"], again["request"]) == ("FINISHED", delivery["request"])
    assert [each.json for each in receiver.requests] == [LARGE, LARGE]


def test_a_large_input_keeps_its_secret_and_its_gap_in_a_retry(api, receiver):
    secret = api.secret(value := unique("value"))
    send = http("send", receiver.url, method="POST", body="{{trigger.key}}")
    child = api.automation(send, http("delete", "{{trigger.url}}", method="DELETE"))
    given = {
        "items": "{{trigger.items}}",
        "key": "{{secrets." + secret + "}}",
        "url": receiver.url + "/users/{{trigger.nobody}}",
    }
    api.run(set_("given", given), call("child", child), input=LARGE)
    [first] = api.runs_of(child)
    again = api.retry(first, fromStep="trigger")
    assert (again["input"]["key"], value in json.dumps(again)) == ("***", False)
    assert [value.encode() in each.body for each in receiver.requests] == [True, True]
    assert "was put together with a gap" in again.step("delete")["error"]["message"]


def test_many_rows_are_written_all_or_nothing(api):
    path = Database(api, {"id": "integer!", "text": "text"}).path + "/rows"
    rows = [{"id": n, "text": "x" * 200} for n in range(1100)]
    for last, cause in [({"id": "x"}, "Row 1101: "), (5, '"rows" must be an object')]:
        assert cause in api.send("POST", path, {"rows": [*rows, last]}).json()["detail"]
    assert api.get(path)["items"] == []
    assert api.ok("PUT", path, {"rows": rows})["count"] == 1100


def test_a_large_definition_is_read_checked_and_saved(api):
    trigger = {"mode": "manual", "demoData": [{"id": n, "text": "x" * 200} for n in range(700)]}
    large = {"kind": "Automation", "name": unique("flow"), "trigger": trigger, "steps": [set_("a")]}
    text = json.dumps(large, indent=1)
    assert api.ok("POST", "/v1/read-yaml", {"text": text}) == {"document": large, "problems": []}
    broken = api.ok("POST", "/v1/validate", {"definition": large | {"stpes": 1}})
    assert [each["location"] for each in broken["problems"]] == [["stpes"]]
    assert api.account().try_apply(large).status_code == 403

    [change] = api.try_apply(large).json()["changes"]
    assert "(700 members, CRC" in change["diff"]
    path = f"/v1/automations/{large['name']}"
    saved = api.ok("PUT", path, api.get(path) | {"description": "new"})
    assert (saved["trigger"], saved["description"]) == (trigger, "new")
    reader = api.account(grants=[f"automation:{large['name']}:read"])
    assert [each["trigger"] for each in reader.get("/v1/automations")["items"]] == [trigger]


def test_too_many_values_where_no_data_belongs_are_refused(api):
    refused = api.send("POST", "/v1/jobs/bulk", {"ids": [0] * (MOST_VALUES + 1)})
    assert (refused.status_code, "100,000 values" in refused.text) == (413, True)


def test_an_editors_question_stops_when_its_caller_has_gone():
    async def scenario():
        router, begun, stopped = router_for("Slow", is_advisory=True), asyncio.Event(), []

        @router.post("/slow")
        async def slow(body: Text):
            begun.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.append(body.text)

        async def messages():
            yield {"type": "http.request", "body": b'{"text": "a"}'}
            await begun.wait()
            yield {"type": "http.disconnect"}

        app = FastAPI()
        app.include_router(router)
        app.state.backend = SimpleNamespace(intake=Intake(), subprocesses=Subprocesses())
        scope = {"type": "http", "method": "POST", "path": "/v1/slow"}
        with pytest.raises(Malformed, match="has gone"):
            await app(scope | {"headers": [], "query_string": b""}, messages().__anext__, ignore)
        return stopped

    async def ignore(_message):
        pass

    assert asyncio.run(asyncio.wait_for(scenario(), 60)) == ["a"]


def test_a_definition_of_too_many_values_is_a_mistake(monkeypatch):
    monkeypatch.setattr(drafts, "MOST_VALUES", 100)
    trigger = {"mode": "manual", "demoData": [0] * 100}
    document = {"kind": "Automation", "name": "a", "trigger": trigger, "steps": [set_("a")]}
    [problem], valid = drafts.check_encoded(json.dumps([document]).encode(), (), ())
    assert ("limit of 100 values" in problem.message, problem.location, valid) == (True, (0,), [])


async def arriving(size, end=None):
    yield b"x" * size
    if end:
        await end.wait()


def test_large_bodies_wait_for_room_that_neither_a_slow_sender_nor_a_flood_can_fill():
    async def scenario():
        intake, never, admitted = Intake(), asyncio.Event(), []

        async def send(sender, size=3 * limits.MIB, end=None):
            admission = Admission(intake, sender)
            assert len(await admission.read(arriving(size, end))) == size
            admitted.append(admission)

        slow = [asyncio.create_task(send(f"slow {n}", end=never)) for n in range(5)]
        flood = [asyncio.create_task(send("flood")) for _ in range(3)]
        while len(admitted) < 2:
            await asyncio.wait(
                [each for each in flood if not each.done()], return_when=asyncio.FIRST_COMPLETED
            )
        await send("bystander")
        await send("flood", size=100)
        assert [each.sender for each in admitted] == ["flood", "flood", "bystander", "flood"]

        for admission in admitted[:]:
            await admission.aclose()
        await asyncio.gather(*flood)
        assert not any(each.done() for each in slow)

    asyncio.run(scenario())
