"""The workloads on Stepwell."""

import hmac
import json
from uuid import uuid4

from benchmarks.speed.data import ITEM_CONCURRENCY, MANY_ORDERS, ORDER, ORDERS
from benchmarks.speed.load import Entry
from tests.support.hooks import Hook
from tests.support.steps import code, condition, filter_, for_each, http, main, set_, where

_WAIT = {"wait": 120}


def _finishing(url, headers, body):
    data = json.dumps(body).encode()
    headers = {**headers, "Content-Type": "application/json"}

    async def call(session):
        async with session.post(url, params=_WAIT, headers=headers, data=data) as response:
            record = await response.json()
        assert record["status"] == "FINISHED", record

    return call


def _by_hook(api, body, *steps):
    hook = Hook(api, {"mode": "webhook"}, *steps)
    url = api.url + hook.url[hook.url.index("/hooks/") :]
    return _finishing(url, {"X-Stepwell-Key": hook.key}, body)


def _by_key(api, path, body):
    return _finishing(api.url + path, {"Authorization": f"Bearer {api.key}"}, body)


def pipeline(name, api, receiver):
    def copy(number, source):
        values = {"id": f"{{{{{source}.id}}}}", "total": f"{{{{{source}.total}}}}", "stage": number}
        return set_(f"s{number}", values)

    steps = [
        copy(1, "trigger"),
        *(copy(number, f"steps.s{number - 1}.output") for number in range(2, 7)),
        filter_("some", where("item.total", "gt", 0)),
        condition("large", where("steps.s6.output.total", "gt", 100)),
        code("tax", 'return {"gross": api.items[0]["total"] * 1.2}', after="large.true"),
        http("post", receiver.url, method="POST", body={"gross": "{{steps.tax.output.gross}}"}),
    ]
    return Entry(name, _by_hook(api, ORDER, *steps), 1)


def batch(name, api, receiver):
    post = http("post", receiver.url, method="POST", body="{{item}}")
    steps = [
        filter_("large", where("item.total", "gt", 100)),
        for_each("each", post, concurrency=ITEM_CONCURRENCY),
    ]
    return Entry(name, _by_hook(api, ORDERS, *steps), len(ORDERS) // 2)


def _over_many(name, api, step, expected):
    """Check the step's whole output once, since a record leaves out one so large."""
    run = api.start(api.automation(step), MANY_ORDERS, wait=600)
    query = {"select": f"steps/{step['id']}/output", "whole": "true"}
    output = api.http.get(f"/v1/runs/{run['id']}/payload", params=query).json()
    assert output == expected, f"The {step['type']} step gave the wrong items."
    return Entry(name, _by_hook(api, MANY_ORDERS, step), 0)


def set_each(name, api, _receiver):
    step = set_("copy", {"id": "{{item.id}}", "total": "{{item.total}}", "stage": 1}, perItem=True)
    copies = [{"id": each["id"], "total": each["total"], "stage": 1} for each in MANY_ORDERS]
    return _over_many(name, api, step, copies)


def filter_many(name, api, _receiver):
    step = filter_("large", where("item.total", "gt", 100))
    return _over_many(name, api, step, MANY_ORDERS[1::2])


def job(name, api, _receiver):
    template = api.template(main("pass"))
    return Entry(name, _by_key(api, f"/v1/job-templates/{template}/jobs", {}), 0)


def delivery(name, api, receiver):
    return Entry(name, _by_key(api, "/v1/webhooks", {"url": receiver.url, "body": ORDER}), 1)


def inbound(api):
    """Signed deliveries that the filter drops, and ones that it lets through to a run's end."""
    secret = uuid4().hex
    trigger = {"mode": "app", "provider": "github", "secret": api.secret(secret)}
    hook = Hook(api, trigger | {"filter": where("item.total", "gt", 100)})

    async def deliver(session, total):
        body = json.dumps({**ORDER, "action": "opened", "total": total}).encode()
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-Hub-Signature-256": f"sha256={signature}",
            "X-GitHub-Event": "issues",
            "X-GitHub-Delivery": str(uuid4()),
        }
        async with session.post(hook.url, headers=headers, data=body) as response:
            return (await response.json())["runs"]

    async def dropped(session):
        assert await deliver(session, 1) == []

    async def accepted(session):
        [id_] = await deliver(session, 250)
        headers = {"Authorization": f"Bearer {api.key}"}
        async with session.get(f"{api.url}/v1/runs/{id_}", params=_WAIT, headers=headers) as run:
            assert (await run.json())["status"] == "FINISHED"

    return [Entry("Dropped", dropped, 0), Entry("Accepted", accepted, 0)]
