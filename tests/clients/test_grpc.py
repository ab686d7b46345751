import json
import re
import subprocess
from contextlib import suppress

import grpc
import pytest
from grpc import StatusCode

from stepwell.api import errors
from stepwell.api.grpc import calls
from stepwell.api.grpc.methods import METHODS
from stepwell.api.grpc.server import SERVICE as DESCRIBED
from stepwell.core import limits
from tests.support.api import unique
from tests.support.grpc import SERVICE, Rpc
from tests.support.receiver import Reply
from tests.support.stack import ROOT, stepwell
from tests.support.steps import http, main, set_, wait
from tests.support.updates import following
from tests.support.waiting import later, until

EXACT = '{"z":8202522731445525542,"a":"a\\u0000b","m":"\\ud800é"}'
NOBODY = "00000000-0000-0000-0000-000000000000"


@pytest.fixture
def rpc(stack):
    client = Rpc(stack.client["grpcAddress"], stack.api.key)
    with client.channel:
        yield client


def refusal(call):
    with pytest.raises(grpc.RpcError) as raised:
        call()
    return raised.value.code(), raised.value.details()


def test_the_generated_code_is_that_of_the_published_file(tmp_path):
    subprocess.run([ROOT / "scripts/generate-grpc", tmp_path], check=True)
    for name in ("stepwell_pb2.py", "stepwell_pb2.pyi"):
        is_fresh = (tmp_path / name).read_text() == (ROOT / "api/grpc" / name).read_text()
        assert is_fresh, "Run scripts/generate-grpc."
    assert stepwell("proto").stdout == (ROOT / "api/grpc/stepwell.proto").read_text()


def test_every_method_is_served_and_every_refusal_has_a_status():
    assert METHODS.keys() == set(DESCRIBED.methods_by_name)
    assert [each for each in errors._STATUSES if not issubclass(each, (*calls.STATUSES,))] == []


def test_reflection_and_health_need_no_key(rpc):
    assert SERVICE in rpc.reflected.get_services()
    for name in ("", SERVICE):
        answer = rpc(
            "Check", {"authorization": ""}, "grpc.health.v1.Health", request={"service": name}
        )
        assert answer == {"status": "SERVING"}


def test_an_error_that_quotes_half_a_character_can_be_read(rpc, api):
    template = api.template(main("raise ValueError(api.input('m'))"))
    job = rpc("StartJob", template=template, inputJson=EXACT, wait=60)
    assert "\\ud800é" in job["error"]["message"]


def test_json_stays_exact_in_a_run_and_a_job(rpc, api):
    name = api.automation(set_("copy", {"all": "{{trigger}}"}))
    run = rpc("StartRun", automation=name, inputJson=EXACT, wait=60)
    assert (run["status"], run["inputJson"]) == ("FINISHED", EXACT)
    assert run["steps"][0]["outputJson"] == f'[{{"all":[{EXACT}]}}]'
    job = rpc("StartJob", template=api.template(main("return api.input()")), inputJson=EXACT)
    assert rpc("GetJob", id=job["id"], wait=60)["resultJson"] == EXACT


def test_one_key_over_http_and_grpc_makes_one_execution(rpc, api, receiver):
    name, template = api.automation(set_("a")), api.template(main("return 1"))
    due, type_, given = later(3600), unique("CUSTOM_ONCE"), {"z": 1, "a": 2}
    text, options = json.dumps(given), {"url": receiver.url, "maxRetries": 0, "timeout": 5}
    for path, body, method, fields in [
        (
            f"automations/{name}/runs",
            {"input": given},
            "StartRun",
            {"automation": name, "inputJson": text},
        ),
        (
            f"job-templates/{template}/jobs",
            {"scheduledFor": due},
            "StartJob",
            {"template": template, "scheduledFor": due},
        ),
        (
            "events",
            {"type": type_, "message": given},
            "PublishEvent",
            {"type": type_, "messageJson": text},
        ),
        ("webhooks", {"body": given, **options}, "SendWebhook", {"bodyJson": text, **options}),
    ]:
        key = {"idempotency-key": unique("key")}
        assert api.ok("POST", f"/v1/{path}", body, key)["id"] == rpc(method, key, **fields)["id"]
    code, details = refusal(lambda: rpc("SendWebhook", key, url=receiver.url))
    assert (code, "with a different input" in details) == (StatusCode.FAILED_PRECONDITION, True)


def test_a_start_is_audited_and_keeps_its_cause(rpc, api):
    name = api.automation(set_("a"))
    run = rpc("StartRun", {"stepwell-cause": f"job:{NOBODY};depth=4"}, automation=name)
    assert (run["cause"], run["depth"]) == ({"type": "job", "id": NOBODY}, 4)
    [entry] = api.get("/v1/audit", target=f"run/{run['id']}")["items"]
    assert (entry["actor"], entry["action"]) == ("admin", "run.started")


def test_a_watch_sends_each_state_and_ends_with_the_last(rpc, api, receiver):
    gates = [receiver.hold(path) for path in ("/first", "/second")]
    name = api.automation(*(http(each, f"{receiver.url}/{each}") for each in ("first", "second")))
    states = rpc("WatchRun", id=rpc("StartRun", automation=name)["id"])
    for index, gate in enumerate(gates):
        assert any(state["steps"][index]["status"] == "PROCESSING" for state in states)
        gate.set()
    assert [*states][-1]["status"] == "FINISHED"


def test_a_watch_ends_when_its_key_is_revoked(rpc, api):
    reader = api.account(roles=["INSTANCE_ADMIN"])
    run = api.waiting(api.start(api.automation(wait("pause", seconds=3600))))
    states = rpc("WatchRun", {"authorization": f"Bearer {reader.key}"}, id=run["id"])
    assert next(states)["status"] == "WAITING"
    keys = f"/v1/accounts/{reader.name}/keys"
    api.ok("DELETE", f"{keys}/{api.get(keys)['items'][0]['id']}")
    assert rpc("CancelRun", id=run["id"])["status"] == "CANCELLED"
    assert refusal(lambda: next(states)) == (StatusCode.UNAUTHENTICATED, "The API key was revoked.")


def test_an_accounts_watches_and_update_streams_share_one_limit(rpc, api):
    account = api.account(roles=["INSTANCE_ADMIN"])
    run = api.waiting(api.start(api.automation(wait("pause", seconds=3600))))

    def watch():
        next(states := rpc("WatchRun", {"authorization": f"Bearer {account.key}"}, id=run["id"]))
        return states

    def status_of_a_stream(client):
        with client.http.stream("GET", "/v1/updates") as response:
            return response.status_code

    watches = [watch() for _ in range(49)]
    with following(account):
        code, details = refusal(watch)
        assert (code, "has 50 update streams" in details) == (StatusCode.RESOURCE_EXHAUSTED, True)
        refused = account.send("GET", "/v1/updates")
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        assert status_of_a_stream(api) == 200

    def takes_the_free_place():
        with suppress(grpc.RpcError):
            watches.append(watch())
        return len(watches) == 50

    until(takes_the_free_place)
    assert status_of_a_stream(account) == 429
    watches.pop().cancel()
    until(lambda: status_of_a_stream(account) == 200)


def test_each_call_counts_against_the_keys_rate_limit_and_a_watch_only_once(rpc, api):
    account = api.account(roles=["INSTANCE_ADMIN"])
    key = api.ok("POST", f"/v1/accounts/{account.name}/keys", {"rateLimit": 1})["key"]
    limited = {"authorization": f"Bearer {key}"}
    run = api.waiting(api.start(api.automation(wait("pause", seconds=3600))))
    next(states := rpc("WatchRun", limited, id=run["id"]))
    with pytest.raises(grpc.RpcError) as raised:
        rpc("GetRun", limited, id=run["id"])
    assert raised.value.code() is StatusCode.RESOURCE_EXHAUSTED
    assert ("stepwell-retry-after", "60") in raised.value.trailing_metadata()
    rpc("CancelRun", id=run["id"])
    assert [*states][-1]["status"] == "CANCELLED"


def test_jobs_and_webhooks_are_watched_until_they_are_cancelled(rpc, api, receiver):
    receiver.routes["/down"] = Reply(status=503, headers={"Retry-After": "3600"})
    job = rpc("StartJob", template=api.template(main("return 1")), scheduledFor=later(3600))
    delivery = rpc("SendWebhook", url=f"{receiver.url}/down")
    for noun, record in (("Job", job), ("Webhook", delivery)):
        states = rpc(f"Watch{noun}", id=record["id"])
        assert any(state["status"] == "SCHEDULED" for state in states)
        assert rpc(f"Cancel{noun}", id=record["id"])["status"] == "CANCELLED"
        assert [*states][-1] == rpc(f"Get{noun}", id=record["id"])


def test_an_event_names_what_it_started(rpc, api):
    type_ = api.subscribe({"automation": api.automation(set_("a"))})
    event = rpc("PublishEvent", type=type_, messageJson=EXACT, metadataJson='{"order": 7}')
    [last] = rpc("WatchEvent", id=event["id"])
    assert last == rpc("GetEvent", id=event["id"])
    assert last["messageJson"] == EXACT
    assert rpc("GetRun", id=last["targets"][0]["started"]["id"], wait=60)["status"] == "FINISHED"


def test_refusals_have_the_words_that_http_gives(rpc, api):
    name, stranger = api.automation(set_("a")), api.account()
    ended, start = {"id": api.start(name, wait=60)["id"]}, {"automation": name}
    runs, run = f"/v1/automations/{name}/runs", f"/v1/runs/{ended['id']}"
    for expected, method, fields, by, *over_http in [
        ("NOT_FOUND", "GetRun", {"id": NOBODY}, api, "GET", f"/v1/runs/{NOBODY}"),
        ("INVALID_ARGUMENT", "GetRun", {"id": "x"}, api, "GET", "/v1/runs/x"),
        ("PERMISSION_DENIED", "StartRun", start, stranger, "POST", runs),
        ("PERMISSION_DENIED", "GetRun", ended, stranger, "GET", run),
        ("FAILED_PRECONDITION", "CancelRun", ended, api, "POST", f"{run}/cancel"),
        (
            "INVALID_ARGUMENT",
            "StartRun",
            start | {"inputJson": "5"},
            api,
            "POST",
            runs,
            {"input": 5},
        ),
        ("INVALID_ARGUMENT", "StartRun", start | {"wait": 3601}, api, "POST", f"{runs}?wait=3601"),
        (
            "INVALID_ARGUMENT",
            "PublishEvent",
            {"type": "X"},
            api,
            "POST",
            "/v1/events",
            {"type": "X"},
        ),
        ("INVALID_ARGUMENT", "SendWebhook", {}, api, "POST", "/v1/webhooks"),
    ]:
        with pytest.raises(grpc.RpcError) as raised:
            rpc(method, {"authorization": f"Bearer {by.key}"}, **fields)
        problem = by.send(*over_http).json()
        assert (raised.value.code().name, raised.value.details()) == (expected, problem["detail"])
        assert ("stepwell-code", problem["code"]) in raised.value.trailing_metadata()


@pytest.mark.parametrize("key", ["", "Bearer wrong"])
def test_no_method_answers_without_a_good_key(rpc, key):
    for method in METHODS:
        code, _ = refusal(lambda method=method: list(rpc(method, {"authorization": key})))
        assert code == StatusCode.UNAUTHENTICATED, method


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ('{"a": NaN}', StatusCode.INVALID_ARGUMENT, '"input_json" is not valid JSON: NaN'),
        ("[" * 5000 + "]" * 5000, StatusCode.INVALID_ARGUMENT, "nests deeper than the limit"),
        (" " * limits.REQUEST_BYTES + "{}", StatusCode.RESOURCE_EXHAUSTED, "larger than max"),
    ],
    ids=["nan", "deep", "large"],
)
def test_bad_input_is_refused_with_the_cause(rpc, text, code, words):
    answer = refusal(lambda: rpc("StartRun", automation="any", inputJson=text))
    assert (answer[0], words in answer[1]) == (code, True), answer


def test_a_request_that_is_no_message_is_refused(rpc):
    send = rpc.channel.unary_unary(f"/{SERVICE}/GetRun")
    assert refusal(lambda: send(b"\xff", 60, [("authorization", f"Bearer {rpc.key}")])) == (
        StatusCode.INVALID_ARGUMENT,
        "The request is not a stepwell.v1.GetRequest.",
    )


def test_a_hidden_input_is_in_no_answer_and_no_log(rpc, stack, api):
    private = unique("private")
    template = api.template(main("return 1"), options={"hideRequest": True})
    refusal(lambda: rpc("StartJob", template=template, inputJson=f'{{"{private}"'))
    job = rpc("StartJob", template=template, inputJson=json.dumps({"card": private}), wait=60)
    assert (job["status"], private in str(job)) == ("FINISHED", False)
    assert stack.places_holding(private, job) == []


def test_the_production_api_serves_it_on_a_port_of_its_own(stack, api):
    try:
        process = stack.spawn("api", "--port", "0", "--grpc-port", "0", ready="gRPC is at")
        address = re.findall(r"gRPC is at (\S+)", stack.log.read_text())[-1]
        rpc = Rpc(address, api.key)
        run = rpc("StartRun", automation=api.automation(wait("pause", seconds=3600)))
        states = rpc("WatchRun", id=run["id"])
        assert any(state["status"] == "WAITING" for state in states)
        process.terminate()
        assert (refusal(lambda: [*states])[0], process.wait(60)) == (StatusCode.UNAVAILABLE, 0)
    finally:
        stack.stop_others()
