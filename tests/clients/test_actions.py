"""An operator's action has the same rights, audit entries and chain over HTTP, gRPC and MCP."""

import json

import grpc
import pytest
from pydantic.alias_generators import to_pascal

from tests.support.api import unique
from tests.support.assistant import Assistant
from tests.support.grpc import Rpc
from tests.support.receiver import Reply
from tests.support.steps import http, main, set_, wait
from tests.support.waiting import later

ASKING_RUN = "00000000-0000-0000-0000-000000000000"
FROM_A_CHAIN = {"stepwell-cause": f"run:{ASKING_RUN};depth=4"}
PATHS = {
    "cancel_run": "runs/{}/cancel",
    "retry_run": "runs/{}/retry",
    "cancel_job": "jobs/{}/cancel",
    "retry_job": "jobs/{}/retry",
    "run_job_now": "jobs/{}/run-now",
    "resend_webhook": "webhooks/{}/resend",
    "replay_event": "event-history/{}/replay",
}


class Refused(Exception):
    pass


def over_http(_stack, account, action, id_, headers, key, body):
    headers = headers | ({"Idempotency-Key": key} if key else {})
    takes_body = action in ("retry_run", "retry_job")
    path = f"/v1/{PATHS[action].format(id_)}"
    answer = account.send("POST", path, body if takes_body else None, headers)
    if not answer.is_success:
        raise Refused(answer.json()["detail"])
    return answer.json()


def over_grpc(stack, account, action, id_, headers, key, body):
    if "input" in body:
        body = {"inputJson": json.dumps(body["input"])}
    rpc = Rpc(stack.client["grpcAddress"], account.key)
    with rpc.channel:
        try:
            return rpc(to_pascal(action), headers | {"idempotency-key": key or ""}, id=id_, **body)
        except grpc.RpcError as error:
            raise Refused(error.details()) from None


def over_mcp(_stack, account, action, id_, headers, key, body):
    arguments = {"id": id_, "idempotencyKey": key, **body}
    assistant = Assistant(account, headers=headers)
    result = assistant.session(lambda client: client.call_tool(action, arguments))
    if result.is_error:
        raise Refused(result.content[0].text)
    return json.loads(result.content[0].text)


@pytest.fixture
def operator(api):
    return api.account(roles=["AUTOMATION_ADMIN"])


@pytest.fixture(params=[over_http, over_grpc, over_mcp])
def act(request, stack, api, operator):
    """Act on a record as the operator, after showing that one who may only read is refused."""
    reader = api.account(roles=["AUTOMATION_READ"])

    def act(action, record, headers=None, key=None, **body):
        with pytest.raises(Refused, match="That needs the grant"):
            request.param(stack, reader, action, record["id"], {}, None, body)
        return request.param(stack, operator, action, record["id"], headers or {}, key, body)

    return act


def audited(api, account):
    entries = api.get("/v1/audit", actor=account.name)["items"][::-1]
    return [(each["action"], each["target"].partition("/")[2]) for each in entries]


def test_a_run_is_cancelled_once(act, api, operator):
    run = api.waiting(api.start(api.automation(wait("rest", seconds=3600))))
    assert [act("cancel_run", run)["status"] for _ in range(2)] == ["CANCELLED"] * 2
    assert audited(api, operator) == [("run.cancelled", run["id"])]
    with pytest.raises(Refused, match="ended already"):
        act("cancel_run", api.run(set_("a")))


def test_a_run_is_retried_once_for_a_key_and_stays_in_its_chain(act, api, operator, receiver):
    receiver.routes["/"] = Reply(status=404)
    failed = api.run(set_("a"), set_("b"), http("c", receiver.url))
    receiver.routes["/"], key = Reply(), unique("key")
    retry, again = (act("retry_run", failed, FROM_A_CHAIN, key, fromStep=["b"]) for _ in range(2))
    assert retry["id"] == again["id"]
    run = api.get(f"/v1/runs/{retry['id']}", wait=60)
    assert [step["reused"] for step in run["steps"]] == [True, False, False]
    assert (run["status"], run["retryOf"], run["depth"]) == ("FINISHED", failed["id"], 4)
    assert audited(api, operator) == [("run.started", run["id"])]


def test_a_job_is_retried_once_and_stays_in_its_chain(act, api, operator):
    failed = api.job(main("return 6 // api.input('by')"), {"by": 0})
    retry, again = (act("retry_job", failed, FROM_A_CHAIN, input={"by": 2}) for _ in range(2))
    assert retry["id"] == again["id"]
    job = api.get(f"/v1/jobs/{retry['id']}", wait=60)
    assert (job["result"], job["parentId"], job["depth"]) == (3, failed["id"], 4)
    assert audited(api, operator) == [("job.started", job["id"]), ("job.retried", failed["id"])]
    with pytest.raises(Refused, match="retried with another input"):
        act("retry_job", failed, input={"by": 3})


def test_a_waiting_job_is_run_now_or_cancelled(act, api, operator):
    template = api.template(main("return 1"))
    hurried, cancelled = (api.start_job(template, scheduledFor=later(3600)) for _ in range(2))
    act("run_job_now", hurried)
    assert api.finish(hurried)["result"] == 1
    assert [act("cancel_job", cancelled)["status"] for _ in range(2)] == ["CANCELLED"] * 2
    assert audited(api, operator) == [
        ("job.dispatched", hurried["id"]),
        ("job.cancelled", cancelled["id"]),
    ]


@pytest.mark.parametrize("act", [over_http, over_grpc], indirect=True)
def test_a_webhook_and_an_event_go_again_once_for_a_key(act, api, operator, receiver):
    delivery = api.ok("POST", "/v1/webhooks", {"url": receiver.url}, wait=60)
    event, made = api.publish(unique("CUSTOM_AGAIN")), []
    for action, old, cause in (
        ("resend_webhook", delivery, "resend"),
        ("replay_event", event, "replay"),
    ):
        key = unique("key")
        new, again = (act(action, old, FROM_A_CHAIN, key) for _ in range(2))
        assert new["id"] == again["id"] != old["id"]
        assert (new["cause"], new["depth"]) == ({"type": cause, "id": old["id"]}, 4)
        made.append(new["id"])
    assert [id_ for _, id_ in audited(api, operator)] == made


@pytest.mark.parametrize("act", [over_grpc], indirect=True)
def test_an_event_is_replayed_for_only_the_subscriptions_that_are_named(act, api):
    target, chosen = {"automation": api.automation(set_("a"))}, unique("on")
    type_ = api.subscribe(target, type=api.subscribe(target), name=chosen)
    replay = act("replay_event", api.publish(type_), only=[chosen])
    assert [each["subscription"] for each in replay["targets"]] == [chosen]
