from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import unique
from tests.support.steps import code, main, set_, wait, where
from tests.support.waiting import until

ECHO = main("return [api.input(), api.input('templateInputs')]")


def entry(api, event):
    return api.get(f"/v1/event-history/{event['id']}", wait=60)


def settled(api, event):
    """Its one target, once that is no longer waiting."""
    return until(
        lambda: next((t for t in entry(api, event)["targets"] if t["status"] != "WAITING"), None)
    )


def test_one_entry_records_each_target_and_a_broken_one_stops_no_other(api):
    type_, flow, gone = unique("CUSTOM_ORDER"), api.automation(set_("a")), api.automation(set_("a"))
    subscriptions = {
        "a-broken": {"target": {"automation": gone}},
        "b-job": {
            "target": {"jobTemplate": api.template(ECHO, options={"input": {"x": 1}})},
            "input": {"y": 2},
        },
        "c-run": {"target": {"automation": flow}, "filter": where("metadata.shop", "eq", "north")},
        "d-skipped": {"target": {"automation": flow}, "filter": where("message.total", "gt", 100)},
    }
    api.apply(
        *(
            {"kind": "Event", "name": f"{type_}-{key}", "type": type_, **each}
            for key, each in subscriptions.items()
        )
    )
    api.ok("DELETE", f"/v1/automations/{gone}")
    event = api.publish(type_, {"total": 5}, metadata={"shop": "north"})
    broken, job, run, skipped = event["targets"]
    envelope = {"type": type_, "metadata": {"shop": "north"}, "message": {"total": 5}}
    assert api.started(job)["result"] == [envelope, {"x": 1, "y": 2}]
    assert (api.started(run)["input"], api.started(run)["cause"]) == (
        envelope,
        {"type": "event", "id": event["id"]},
    )
    assert (broken["status"], skipped["status"], skipped["reason"]) == (
        "ERROR",
        "SKIPPED",
        "The filter does not match.",
    )
    assert len(api.runs_of(flow)) == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"type": "STORAGE_CREATED"}, "CUSTOM_"),
        ({"type": "CUSTOM_A", "metadata": dict.fromkeys(map(str, range(65)))}, "64 keys"),
        ({"type": "CUSTOM_A", "metadata": {"k": "x" * 16384}}, "16 KiB"),
    ],
)
def test_what_a_client_may_not_publish_is_refused(api, body, cause):
    response = api.send("POST", "/v1/events", body)
    assert (response.status_code, cause in response.text) == (422, True)


def test_publishing_and_subscribing_each_need_their_grant_which_is_checked_again(api):
    type_, flow = unique("CUSTOM_A"), api.automation(set_("a"))
    grants = ["event:*:write", f"automation:{flow}:run"]
    user = api.account(grants=grants)
    subscription = {
        "kind": "Event",
        "name": unique("on"),
        "type": type_,
        "target": {"automation": flow},
    }
    assert (
        user.try_apply(subscription).status_code
        == user.send("POST", "/v1/events", {"type": type_}).status_code
        == 403
    )
    api.apply(
        {
            "kind": "User",
            "name": user.name,
            "grants": [*grants, f"event-type:{type_}:run", f"event-type:{type_}:write"],
        }
    )
    user.apply(subscription)
    mine, _ = user.publish(type_), api.publish("CUSTOM_OTHER")
    assert [each["id"] for each in user.get("/v1/event-history")["items"]] == [mine["id"]]
    api.apply({"kind": "User", "name": user.name, "grants": grants})
    assert [mine["targets"][0]["status"], api.publish(type_)["targets"][0]["status"]] == [
        "STARTED",
        "ERROR",
    ]


def test_one_idempotency_key_makes_one_event_and_one_run(api):
    type_ = api.subscribe({"automation": (flow := api.automation(set_("a")))})
    with ThreadPoolExecutor(10) as pool:
        events = list(
            pool.map(lambda _: api.publish(type_, headers={"Idempotency-Key": "k"}), range(10))
        )
    assert len({event["id"] for event in events}) == len(api.runs_of(flow)) == 1


def test_history_is_searched_by_metadata_and_lists_leave_out_large_messages(api):
    type_ = unique("CUSTOM_A")
    small = api.publish(type_, {"n": 1}, metadata={"order": 7, "shop": "a=b\0"})
    large = api.publish(type_, "x" * 100_000, metadata={"order": 8})
    listed = api.get("/v1/event-history", type=type_)["items"]
    assert [(each["message"], each["messageOmitted"]) for each in listed] == [
        (None, True),
        ({"n": 1}, False),
    ]
    assert len(entry(api, large)["message"]) == 100_000
    found = api.get("/v1/event-history", type=type_, metadata=["order=7", "shop=a=b\0"])["items"]
    assert [each["id"] for each in found] == [small["id"]]


def test_replay_goes_through_the_current_definitions_and_is_linked(api):
    original = api.publish(type_ := unique("CUSTOM_A"), {"n": 1})
    api.subscribe({"automation": api.automation(set_("a"))}, type=type_)
    replay = api.ok("POST", f"/v1/event-history/{original['id']}/replay")
    assert api.started(replay["targets"][0])["input"]["message"] == {"n": 1}
    assert (replay["replayOf"], entry(api, original)["replays"], original["targets"]) == (
        original["id"],
        [replay["id"]],
        [],
    )


def test_a_replay_for_one_subscription_ends_no_wait(api):
    type_ = api.subscribe({"automation": api.automation(set_("a"))}, name=(name := unique("on")))
    missed = api.publish(type_, {"n": 1})
    run = api.waiting(api.start(api.automation(wait("next", event={"type": type_}))))
    api.ok("POST", f"/v1/event-history/{missed['id']}/replay", only=name)
    api.publish(type_, {"n": 2})
    assert api.get(f"/v1/runs/{run['id']}", wait=60).output("next")[0]["message"] == {"n": 2}


def test_a_chain_that_feeds_itself_is_stopped_at_depth_32_and_says_so(api):
    type_ = unique("CUSTOM_LOOP")
    owner = api.account("ServiceAccount", grants=[f"event-type:{type_}:write"])
    flow = api.automation(code("again", f"api.publish_event('{type_}')"), owner=owner.name)
    api.publish(api.subscribe({"automation": flow}, type=type_))
    [last] = until(
        lambda: [e for e in api.get("/v1/event-history", type=type_)["items"] if e["depth"] == 33]
    )
    assert "past depth 32" in settled(api, last)["reason"]
    assert [run["depth"] for run in api.runs_of(flow)] == list(range(33))


def test_a_subscription_that_publishes_its_own_type_is_stopped_too(api):
    type_ = unique("CUSTOM_ECHO")
    echo = {"operation": {"publishEvent": {"type": type_, "message": {}}}}
    api.publish(api.subscribe(echo, type=type_))
    until(lambda: api.get("/v1/event-history", type=type_)["items"][0]["depth"] == 33)
    events = api.get("/v1/event-history", type=type_)["items"]
    assert ("past depth 32" in settled(api, events[0])["reason"], len(events)) == (True, 34)


def test_the_platform_publishes_for_accounts_keys_and_jobs(api):
    account = api.account("ServiceAccount")
    template = api.template(main("raise ValueError(api.input())"))
    api.ok("DELETE", f"/v1/service-accounts/{account.name}")
    flow = api.automation(set_("a"))
    api.subscribe(
        {"automation": flow}, type="JOB_ERROR", filter=where("message.template", "eq", template)
    )
    job = api.start_job(template, {"private": "value"}, wait=60)

    def types(search):
        return [each["type"] for each in api.get("/v1/event-history", metadata=search)["items"]]

    assert types(f"name={account.name}") == ["SERVICE_ACCOUNT_DELETED", "SERVICE_ACCOUNT_CREATED"]
    assert types(f"account={account.name}") == ["API_KEY_CREATED"]
    [run] = until(lambda: api.runs_of(flow))
    assert run["input"]["message"].items() >= {"jobId": job["id"], "errorCode": "exception"}.items()
    assert run["input"]["message"].pop("errorMessage") == job["error"]["message"]
    assert "private" not in str(run["input"])


def test_debounce_starts_once_for_each_key_with_the_last_event(api):
    type_ = api.subscribe(
        {"automation": api.automation(set_("a"))},
        debounce={"seconds": 3, "key": "{{message.customer}}"},
    )
    events = [
        api.publish(type_, {"customer": customer, "n": n}) for n, customer in enumerate("aab")
    ]
    outcomes = [settled(api, event) for event in events]
    assert [each["status"] for each in outcomes] == ["SKIPPED", "STARTED", "STARTED"]
    assert api.started(outcomes[1])["input"]["message"] == {"customer": "a", "n": 1}


def test_a_batch_starts_when_it_is_full_or_its_time_is_up(api):
    type_ = api.subscribe(
        {"automation": (flow := api.automation(set_("a")))}, batch={"size": 3, "seconds": 4}
    )
    with ThreadPoolExecutor(7) as pool:
        events = list(pool.map(lambda n: api.publish(type_, n), range(7)))
    assert {settled(api, event)["status"] for event in events} == {"STARTED"}
    batches = [[each["message"] for each in run["input"]] for run in api.runs_of(flow)]
    assert (list(map(len, batches)), sorted(n for each in batches for n in each)) == (
        [3, 3, 1],
        list(range(7)),
    )


def test_an_operation_with_no_body_passes_the_event_on(api, receiver):
    type_ = api.subscribe({"operation": {"sendWebhook": {"url": receiver.url}}})
    api.started(api.publish(type_, {"n": 1})["targets"][0])
    assert receiver.requests[0].json == {"type": type_, "metadata": {}, "message": {"n": 1}}
