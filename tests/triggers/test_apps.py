"""App triggers. Signatures are made or confirmed by the providers' own libraries or examples."""

import base64
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlencode
from uuid import uuid4

import pytest
import stripe
from shopify_app import ShopifyApp
from slack_sdk.signature import SignatureVerifier
from standardwebhooks.webhooks import Webhook

from tests.support.api import unique
from tests.support.hooks import Hook
from tests.support.receiver import Reply
from tests.support.steps import where
from tests.support.waiting import until

SECRET = "whsec_c2hhcmVkIGJ5IGJvdGggc2lkZXM="
ODD_JSON = (
    '{ "type" :"order.paid",\n  "id":"evt_1", "event_id": "e1", "price": "\\u20ac5 é" }'.encode()
)


def app(api, provider, secret=SECRET, **trigger):
    return Hook(api, {"mode": "app", "provider": provider, "secret": api.secret(secret), **trigger})


def github(body, event="issues", delivery="d1", secret=SECRET, **_):
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {
        "X-Hub-Signature-256": f"sha256={signature}",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery,
    }


def stripe_headers(body, at, secret=SECRET):
    signature = stripe.WebhookSignature._compute_signature(f"{at}.{body.decode()}", secret)
    return {"Stripe-Signature": f"t={at},v1={'0' * 64},v1={signature}"}


def slack(body, at):
    signature = SignatureVerifier(SECRET).generate_signature(timestamp=str(at), body=body)
    return {"X-Slack-Signature": signature, "X-Slack-Request-Timestamp": str(at)}


def shopify(body, **_):
    signature = base64.b64encode(hmac.digest(SECRET.encode(), body, "sha256")).decode()
    headers = {
        "X-Shopify-Hmac-SHA256": signature,
        "X-Shopify-Shop-Domain": "shop.myshopify.com",
        "X-Shopify-Topic": "orders/paid",
        "X-Shopify-Webhook-Id": "w1",
    }
    request = {"method": "POST", "headers": headers, "body": body.decode()}
    assert ShopifyApp("id", SECRET).verify_webhook_req(request).ok
    return headers


def standard(body, at):
    signature = Webhook(SECRET).sign("msg_1", datetime.fromtimestamp(at, UTC), body.decode())
    return {
        "webhook-id": "msg_1",
        "webhook-timestamp": str(at),
        "webhook-signature": f"v1,AAAA {signature}",
    }


SIGNERS = {
    "github": github,
    "stripe": stripe_headers,
    "slack": slack,
    "shopify": shopify,
    "standard-webhooks": standard,
}


@pytest.mark.parametrize("provider", SIGNERS)
def test_the_raw_bytes_verify_a_changed_body_does_not_and_redelivery_makes_no_second_run(
    api, provider
):
    hook, headers = app(api, provider), SIGNERS[provider](ODD_JSON, at=int(time.time()))
    responses = [hook.post(headers, content=ODD_JSON + b" "), hook.post({}, content=ODD_JSON)]
    with ThreadPoolExecutor(4) as pool:
        responses += pool.map(lambda _: hook.post(headers, content=ODD_JSON), range(4))
    assert {response.status_code for response in responses} == {200}
    assert hook.inputs() == [json.loads(ODD_JSON)]
    assert [each["stage"] for each in hook.dropped()] == ["signature"] * 2 + ["duplicate"] * 3


@pytest.mark.parametrize("provider", ["stripe", "slack", "standard-webhooks"])
def test_an_old_signature_is_dropped(api, provider):
    hook = app(api, provider)
    hook.post(SIGNERS[provider](ODD_JSON, at=int(time.time()) - 600), content=ODD_JSON)
    assert (hook.inputs(), "timestamp" in hook.dropped()[0]["reason"]) == ([], True)


def test_githubs_published_example_passes_the_signature_stage(api):
    hook = app(api, "github", "It's a Secret to Everybody")
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    hook.post({"X-Hub-Signature-256": signature}, content=b"Hello, World!")
    assert [each["stage"] for each in hook.dropped()] == ["body"]


def test_a_signed_form_verifies_and_runs(api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    on_github = app(api, "github", events="issues.opened")
    on_slack = app(api, "slack", events="/deploy")
    body = urlencode({"payload": '{"action": "opened", "title": "€ & co"}'}).encode()
    on_github.post(github(body) | form, content=body)
    on_slack.post(
        slack(command := b"command=%2Fdeploy&text=a+b", int(time.time())) | form, content=command
    )
    assert on_github.inputs() + on_slack.inputs() == [
        {"action": "opened", "title": "€ & co"},
        {"command": "/deploy", "text": "a b"},
    ]


def test_slacks_challenge_is_answered_only_when_signed(api):
    hook, body = app(api, "slack"), b'{"type": "url_verification", "challenge": "abc"}'
    assert hook.post(slack(body, int(time.time())), content=body).json() == {"challenge": "abc"}
    assert ("abc" in hook.post({}, content=body).text, hook.inputs()) == (False, [])


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("issues.opened", ["opened"]),
        ("push, issues.closed", ["closed", None]),
        ("issues.*", ["opened", "closed"]),
        ("*", ["opened", "closed", None]),
    ],
)
def test_events_match_exactly_by_list_or_by_prefix(api, events, expected):
    hook = app(api, "github", events=events)
    for event, action in [("issues", "opened"), ("issues", "closed"), ("push", None)]:
        body = json.dumps({"action": action}).encode()
        hook.post(github(body, event, uuid4().hex), content=body)
    assert [each["action"] for each in hook.inputs()] == expected


def test_a_users_provider_matches_a_batch_element_by_element(api):
    provider = {
        "kind": "Provider",
        "name": unique("shop"),
        "signature": {"header": "X-Hub-Signature-256", "prefix": "sha256="},
    }
    api.apply(
        provider
        | {"items": "body.changes", "event": ["item.kind"], "id": "headers.x-github-delivery"}
    )
    hook = app(api, provider["name"], events="order", filter=where("item.total", "gte", 100))
    changes = [
        {"kind": "order", "total": 250},
        {"kind": "refund"},
        {"kind": "order", "total": 5},
        {"kind": "order", "total": 100},
    ]
    body = json.dumps({"changes": changes}).encode()
    assert len(hook.post(github(body), content=body).json()["runs"]) == 2
    assert hook.inputs() == [changes[0], changes[3]]
    assert [(each["stage"], each["event"]) for each in hook.dropped()] == [
        ("event", "refund"),
        ("filter", "order"),
    ]
    assert api.account(roles=["AUTOMATION_ADMIN"]).try_apply(provider).status_code == 403


def test_a_trigger_needs_a_secret_that_its_owner_may_use(api):
    definition = {
        "kind": "Automation",
        "name": unique("flow"),
        "steps": [{"type": "set", "values": {}}],
    }
    trigger = {"mode": "app", "provider": "github"}
    assert (
        '"secret" is required' in api.try_apply(definition | {"trigger": trigger}).json()["detail"]
    )
    editor = api.account(roles=["AUTOMATION_ADMIN"])
    assert (
        editor.try_apply(
            definition | {"trigger": trigger | {"secret": api.secret("theirs")}}
        ).status_code
        == 403
    )


def subscribing(api, receiver, provider, **trigger):
    settings = {"api": receiver.url, "repository": "acme/shop"}
    return {
        "mode": "app",
        "provider": provider,
        "subscribe": True,
        "token": api.secret("t0ken"),
        "with": settings,
        **trigger,
    }


def test_github_is_subscribed_to_again_after_a_failure_or_a_change_and_unsubscribed_from(
    api, receiver
):
    hooks = "/repos/acme/shop/hooks"
    receiver.routes[hooks] = Reply(status=500)
    trigger = subscribing(api, receiver, "github", events="issues.opened, push")
    hook = Hook(api, trigger)
    assert "answered 500" in until(lambda: hook.state["error"])
    assert hook.open_incidents() == ["app_subscription"]
    receiver.routes[hooks] = Reply({"id": 6, "padding": "x" * 3_000_000}, 201)
    until(lambda: "over the limit of 2 MB" in hook.state["error"])
    receiver.routes[hooks] = Reply({"id": 7}, 201)
    until(lambda: hook.state["subscriptionId"] == 7 and not hook.state["error"])
    assert hook.open_incidents() == []
    request = receiver.requests[-1]
    assert (request.json["events"], request.json["config"]["url"]) == (["issues", "push"], hook.url)
    assert request.headers["Authorization"] == "Bearer t0ken"
    hook.post(github(b"{}", "push", secret=request.json["config"]["secret"]), content=b"{}")
    assert hook.inputs() == [{}]

    receiver.routes[hooks] = Reply({"id": 8}, 201)
    hook.edit(trigger | {"events": "*"})
    until(lambda: hook.state["subscriptionId"] == 8)
    api.ok("DELETE", hook.path)
    receiver.wait_for(f"{hooks}/8")
    assert [(each.method, each.path) for each in receiver.requests[-3:]] == [
        ("DELETE", f"{hooks}/7"),
        ("POST", hooks),
        ("DELETE", f"{hooks}/8"),
    ]


def test_stripe_chooses_the_signing_secret_when_subscribed_to(stack, api, receiver):
    receiver.routes["/v1/webhook_endpoints"] = Reply(
        {"id": "we_1", "secret": (chosen := f"whsec_{uuid4().hex}")}
    )
    hook = Hook(api, subscribing(api, receiver, "stripe", events="order.paid"))
    until(lambda: hook.state["subscriptionId"])
    assert parse_qs(receiver.requests[0].body.decode()) == {
        "url": [hook.url],
        "enabled_events[]": ["order.paid"],
    }
    hook.post(stripe_headers(ODD_JSON, int(time.time()), chosen), content=ODD_JSON)
    assert (len(hook.inputs()), stack.places_holding(chosen)) == (1, [])


def test_a_signed_request_with_no_id_runs_once(api):
    hook, body = app(api, "slack"), b'{"command": "/deploy"}'
    now = int(time.time())
    for at in (now, now, now - 1):
        hook.post(slack(body, at), content=body)
    assert len(hook.inputs()) == 2


@pytest.mark.parametrize("provider", ["stripe", "slack", "standard-webhooks"])
def test_a_replay_holds_the_timestamp_against_the_arrival(stack, api, provider):
    hook, now = app(api, provider, "whsec_d3Jvbmc="), int(time.time())
    for at in (now - 600, now - 3600):
        hook.post(SIGNERS[provider](ODD_JSON, at=at), content=ODD_JSON)
    stack.sql(
        "UPDATE kept_arrivals SET arrived_at = arrived_at - interval '10 minutes' "
        "WHERE definition_id = $1",
        api.get(hook.path)["id"],
    )
    hook.edit({"mode": "app", "provider": provider, "secret": api.secret(SECRET)})
    assert hook.replay() == ["REPLAYED", "KEPT"]
    assert (len(hook.inputs()), "timestamp" in hook.dropped()[1]["reason"]) == (1, True)


def test_a_subscription_whose_provider_is_deleted_is_an_incident(api, receiver):
    request = {"url": receiver.url, "method": "POST"}
    provider = {
        "kind": "Provider",
        "name": unique("shop"),
        "signature": {"header": "X-Signature"},
        "subscribe": {"request": request, "cancel": request},
    }
    api.apply(provider)
    hook = Hook(api, {"mode": "app", "provider": provider["name"], "subscribe": True})
    api.ok("DELETE", f"/v1/providers/{provider['name']}")
    assert until(hook.open_incidents) == ["app_subscription"]
    api.ok("POST", f"/v1/providers/{provider['name']}/restore")
    until(lambda: not hook.open_incidents())
