"""Outbound."""

import base64
from uuid import uuid4

import pytest
from standardwebhooks.webhooks import Webhook

from tests.support.api import unique
from tests.support.receiver import Receiver, Reply
from tests.support.steps import main
from tests.support.waiting import seconds_between, until


def send(api, url, wait=60, **fields):
    return api.ok("POST", "/v1/webhooks", {"url": url, **fields}, wait=wait)


def answers(*replies):
    queue = list(replies)
    return lambda _: queue.pop(0) if len(queue) > 1 else queue[0]


def test_each_attempt_is_signed_with_the_same_id_and_a_fresh_timestamp(api, receiver):
    secret = f"whsec_{base64.b64encode(uuid4().bytes).decode()}"
    receiver.routes["/"] = answers(
        Reply(status=429, headers={"Retry-After": "2"}), Reply(b"x" * 1_000_000, 202)
    )
    delivery = send(
        api,
        receiver.url,
        body={"price": "€5 {{secrets.x}}"},
        signingSecret=api.secret(secret),
        metadata={"order": 1},
    )
    assert [
        Webhook(secret).verify(each.body, dict(each.headers)) for each in receiver.requests
    ] == [{"price": "€5 {{secrets.x}}"}] * 2
    assert {each.headers["webhook-id"] for each in receiver.requests} == {delivery["messageId"]}
    assert len({each.headers["webhook-timestamp"] for each in receiver.requests}) == 2
    first, second = delivery["attempts"]
    assert seconds_between(first["startedAt"], second["startedAt"]) >= 2
    assert (delivery["status"], first["response"]["status"], len(second["response"]["body"])) == (
        "FINISHED",
        429,
        4096,
    )


@pytest.mark.parametrize(
    ("reply", "retries", "attempts", "code"),
    [
        (Reply(status=500), 0, 1, "http_status"),
        (Reply(status=400), 2, 3, "http_status"),
        (Reply(status=410), -1, 1, "gone"),
        (Reply(status=307, headers={"Location": "/elsewhere"}), 1, 2, "http_status"),
    ],
)
def test_max_retries_counts_additional_tries(api, receiver, reply, retries, attempts, code):
    receiver.routes["/"] = reply
    delivery = send(api, receiver.url, maxRetries=retries)
    assert (delivery["status"], delivery["error"]["code"], receiver.counts()) == (
        "ERROR",
        code,
        {"/": attempts},
    )


def test_masked_paths_and_credentials_are_sent_as_given_and_stored_readable_nowhere(
    stack, api, receiver
):
    iban, card, token, key, secret = (uuid4().hex for _ in range(5))
    receiver.routes["/pay"] = lambda request: Reply(
        [request.json, request.target, dict(request.headers)]
    )
    delivery = send(
        api,
        f"{receiver.url}/pay?token={token}&page=1",
        headers={
            "Authorization": f"Bearer {key}",
            "X-Shop": f"{{{{secrets.{api.secret(secret)}}}}}",
        },
        body={"iban": iban, "cards": [{"number": card}], "note": "shown"},
        maskDetails=["body.iban", "body.cards[*].number"],
    )
    [request] = receiver.requests
    assert (request.json["iban"], request.headers["Authorization"], request.headers["X-Shop"]) == (
        iban,
        f"Bearer {key}",
        secret,
    )
    assert delivery["request"]["body"] == {
        "iban": "***",
        "cards": [{"number": "***"}],
        "note": "shown",
    }
    assert delivery["url"] == f"{receiver.url}/pay?token=***&page=1"
    assert [stack.places_holding(each, delivery) for each in (iban, card, token, key, secret)] == [
        []
    ] * 5

    again = api.ok("POST", f"/v1/webhooks/{delivery['id']}/resend", wait=60)
    assert (receiver.requests[1].body, again["messageId"], again["cause"]["id"]) == (
        request.body,
        delivery["messageId"],
        delivery["id"],
    )


def test_a_mask_that_finds_nothing_hides_all_that_it_could_have_meant(api, receiver):
    assert (
        send(api, receiver.url, body={"iban": "DE89"}, maskDetails=["body.ibna"])["request"]["body"]
        == "***"
    )


def test_a_request_that_is_not_kept_is_gone_once_it_is_delivered(stack, api, receiver):
    value = uuid4().hex
    receiver.routes[f"/{value}"] = lambda request: Reply(request.json)
    delivery = send(api, f"{receiver.url}/{value}", body=[value], keepRequest=False)
    assert (delivery["status"], delivery["request"], stack.places_holding(value, delivery)) == (
        "FINISHED",
        None,
        [],
    )
    assert stack.sql("SELECT sealed FROM deliveries WHERE id = $1", delivery["id"])[0][0] is None
    assert "not kept" in api.send("POST", f"/v1/webhooks/{delivery['id']}/resend").text


def test_sending_and_naming_a_secret_each_need_their_grant(api, receiver):
    secret, sender = api.secret("value"), api.account(grants=["webhook:127.0.0.1:write"])
    assert send(sender, receiver.url)["status"] == "FINISHED"
    for body in (
        {"url": "https://other.example"},
        {"url": receiver.url, "signingSecret": secret},
        {"url": receiver.url, "headers": {"X": f"{{{{secrets.{secret}}}}}"}},
    ):
        assert sender.send("POST", "/v1/webhooks", body).status_code == 403
    assert len(sender.get("/v1/webhooks")["items"]) >= 1


def test_a_private_address_is_refused_and_not_tried_again(api):
    private = Receiver("127.0.0.2")
    delivery = send(api, private.url)
    private.close()
    assert (delivery["error"]["code"], delivery["attemptCount"], private.requests) == (
        "egress_refused",
        1,
        [],
    )


def test_cancel_ends_a_waiting_delivery_and_so_does_leaving_it_deleted(stack, api, receiver):
    receiver.routes["/wait"] = Reply(
        status=503, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}
    )
    receiver.routes["/"] = Reply(status=503)
    waiting = send(api, f"{receiver.url}/wait", 0)
    endless = send(api, receiver.url, 0, maxRetries=-1)
    until(lambda: api.get(f"/v1/webhooks/{waiting['id']}")["status"] == "SCHEDULED")
    assert api.ok("POST", f"/v1/webhooks/{waiting['id']}/cancel")["status"] == "CANCELLED"
    until(lambda: stack.workflow_status(waiting) == "COMPLETED")

    receiver.wait_for("/", 3)
    api.ok("DELETE", f"/v1/webhooks/{endless['id']}")
    assert api.get(f"/v1/webhooks/{endless['id']}", wait=60)["error"]["code"] == "deleted"
    assert endless["id"] not in str(api.get("/v1/webhooks"))
    api.ok("POST", f"/v1/webhooks/{endless['id']}/restore")
    assert endless["id"] in str(api.get("/v1/webhooks"))


def test_a_slow_destination_takes_only_its_share_and_holds_up_no_other(api, receiver):
    slow = Receiver()
    gate = slow.hold("/")
    held = [send(api, slow.url, 0, timeout=120) for _ in range(24)]
    slow.wait_for("/", 16)
    assert (send(api, receiver.url)["status"], len(slow.requests)) == ("FINISHED", 16)
    gate.set()
    assert {api.get(f"/v1/webhooks/{each['id']}", wait=60)["attemptCount"] for each in held} == {1}
    slow.close()


def test_code_sends_a_webhook_with_its_own_rights(api, receiver):
    source = main(f"return api.send_webhook('{receiver.url}', body=[1], max_retries=0)")
    assert api.job(source)["error"]["message"].startswith("PermissionError")
    job = api.job(source, principal=api.runner("webhook:127.0.0.1:write"))
    assert api.get(f"/v1/webhooks/{job['result']}", wait=60)["cause"] == {
        "type": "job",
        "id": job["id"],
    }


def test_a_named_proxy_carries_it_retention_ends_it_and_history_is_purged(own_stack, receiver):
    proxy = Receiver("127.0.0.2")
    own_stack.env |= {
        "STEPWELL_EGRESS_PROXIES": f"static={proxy.url}",
        "STEPWELL_WEBHOOK_RETENTION_SECONDS": "4",
    }
    stack, api = own_stack.start(), own_stack.api
    assert send(api, f"{receiver.url}/a", proxy="static")["status"] == "FINISHED"
    assert (list(proxy.counts()), receiver.requests) == ([f"{receiver.url}/a"], [])
    assert send(api, proxy.url, proxy="static")["error"]["code"] == "egress_refused"
    proxy.close()
    assert (
        'Did you mean \\"static'
        in api.send("POST", "/v1/webhooks", {"url": receiver.url, "proxy": "statc"}).text
    )
    receiver.routes["/"] = Reply(status=503)
    assert send(api, receiver.url, maxRetries=-1)["status"] == "EXPIRED"

    api.job(main("print(1); return 1"), {"n": 1})
    failed = api.job(main("raise ValueError"), {"n": 2}, options={"retry": {"minBackoff": 600}})
    waiting = api.get(f"/v1/jobs/{failed['childId']}")
    purge = {"operation": {"purgeHistory": {"olderThan": 0}}}
    api.apply({"kind": "Schedule", "name": "tidy", "cron": "0 3 1 1 *", "target": purge})
    api.ok("POST", "/v1/schedules/tidy/trigger")
    until(lambda: not stack.sql("SELECT FROM errands WHERE kind = 'purge-history'"))
    assert api.get("/v1/webhooks")["items"] == api.get("/v1/event-history")["items"] == []
    assert [job["rootId"] for job in api.get("/v1/jobs")["items"]] == [waiting["rootId"]] * 2
    assert [row[0] for row in stack.sql("SELECT shown FROM payloads")] == [b'{"n":2}']


def test_a_retry_after_that_makes_no_sense_is_passed_over(api, receiver):
    never = {"Retry-After": f"Fri, 31 Dec {'9' * 20} 23:59:59 GMT"}
    receiver.routes["/"] = answers(Reply(status=503, headers=never), Reply())
    assert send(api, receiver.url)["status"] == "FINISHED"


def test_a_short_secret_within_a_word_of_a_header_is_masked_in_the_answer(api, receiver):
    receiver.routes["/"] = lambda request: Reply({"got": request.headers["x-pin"]})
    header = f"pin_{{{{secrets.{api.secret('zq5w')}}}}}"
    delivery = send(api, receiver.url, headers={"X-Pin": header})
    assert (receiver.requests[0].headers["x-pin"], "zq5w" in str(delivery)) == ("pin_zq5w", False)


def test_a_secret_can_end_the_url(api, receiver):
    delivery = send(api, f"{receiver.url.rstrip('/')}/", urlSecret=api.secret("?t=hunter2"))
    assert ([each.target for each in receiver.requests], "hunter2" in str(delivery)) == (
        ["/?t=hunter2"],
        False,
    )


@pytest.mark.parametrize(
    ("fields", "is_taken"),
    [
        ({"headers": {"Authorization": "Bearer abc"}}, False),
        ({"url": "https://ledger.example/?api_key=abc"}, False),
        ({"url": "https://ledger.example/{{secrets.token}}"}, False),
        ({"url": "https://ledger.example", "urlSecret": "token"}, False),
        ({"body": {"iban": "PL61"}, "maskDetails": ["body.iban"]}, False),
        ({"headers": {"Authorization": "Bearer {{secrets.token}}"}}, True),
        ({"maskDetails": ["body.message.iban", "body.message.bic"]}, True),
    ],
)
def test_a_definition_may_not_spell_out_what_a_delivery_masks(api, fields, is_taken):
    target = {"operation": {"sendWebhook": {"url": "https://ledger.example/", **fields}}}
    definition = {"kind": "Event", "name": unique("on"), "type": "CUSTOM_NEVER", "target": target}
    assert api.try_apply(definition).status_code == (200 if is_taken else 422)
