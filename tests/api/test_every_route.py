"""Every operation in the OpenAPI document, as callers with too few rights."""

import re
from uuid import uuid4

import httpx
import pytest

from tests.support.api import Api, unique
from tests.support.incidents import an_incident
from tests.support.steps import approval, main, set_

PUBLIC = {"/healthz", "/readyz", "/metrics", "/openapi.json", "/schema.json"}
SELF_GUARDED = {"receive_delivery", "follow_link", "sign_in"}
"""These check a key, a token or a password of their own, and are tested with their features."""
FOR_ANY_ACCOUNT = {
    *("follow_updates", "get_overview", "list_event_types", "explain_cron"),
    *("validate_draft", "read_yaml", "propose_demo_data", "try_event"),
}
"""These answer with only what the caller may read, as tests/live shows."""
OWN_AFFAIRS = {
    *("list_agents", "list_projects"),  # These show what is shared with everyone.
    "get_me",
    "list_approvals",
    "list_incidents",
    "list_balances",
    "report_usage",
    "list_tools",
    "get_tool",
}


@pytest.fixture(scope="module")
def operations(stack):
    """A valid request for each, on things that exist."""
    api = stack.api
    flow = api.automation(approval("ok", "admin"), trigger={"mode": "webhook"})
    task, secret = api.template(main("pass")), api.secret("value")
    account = api.account("ServiceAccount")
    defined = {
        "Provider": {},
        "Schedule": {"cron": "0 0 1 1 *", "target": {"automation": flow}},
        "Event": {"type": "CUSTOM_UNUSED", "target": {"automation": flow}},
        "Database": {"columns": {"n": {"type": "integer", "unique": True}}},
        "Project": {},
        "Connection": {"baseUrl": "https://example.com", "apiKey": {"secret": secret}},
        "Agent": {"model": "openai:any"},
    }
    api.apply(*({"kind": kind, "name": flow, **fields} for kind, fields in defined.items()))
    # Whether anything is shared must not depend on which tests came before.
    api.apply(
        *(
            {"kind": kind, "name": unique("shared"), "shared": True, **defined[kind]}
            for kind in ("Agent", "Project")
        )
    )
    run, webhook = api.waiting(api.start(flow)), {"url": f"{api.url}/healthz", "method": "GET"}
    names = {
        **dict.fromkeys(("components", "job-templates"), task),
        **dict.fromkeys(("service-accounts", "accounts", "credits"), account.name),
        "secrets": secret,
        "users": "admin",
        "tools": "http",
    }
    ids = {
        "incidents": an_incident(api)["id"],
        **dict.fromkeys(("me", "automations"), str(uuid4())),
        "event-history": api.publish("CUSTOM_OTHER")["id"],
        "webhooks": api.ok("POST", "/v1/webhooks", webhook)["id"],
        "storage": api.upload(unique("file"), b"")["id"],
        "files": api.ok("PUT", f"/v1/projects/{flow}/files/1", "text")["fileId"],
        **dict.fromkeys(("runs", "designs"), run["id"]),
        "approvals": run.step("ok")["detail"]["approvalId"],
        "jobs": api.start_job(task, wait=60)["id"],
        "accounts": api.get(f"/v1/accounts/{account.name}/keys")["items"][0]["id"],
    }
    match = [{"column": "n", "value": 1}]
    bodies = {
        "apply_definitions": {
            "definitions": [{"kind": "Automation", "name": unique("new"), "steps": [set_("a")]}]
        },
        "start_design": {"description": "Anything.", "agent": flow},
        "put_secret": {"value": "other"},
        "set_password": {"password": "long enough to pass"},
        "set_alias": {"to": 1},
        "publish_event": {"type": "CUSTOM_OTHER"},
        "send_webhook": webhook,
        **dict.fromkeys(
            ("backfill_schedule", "backfill_automation"),
            dict.fromkeys(("start", "end"), "2020-01-01T00:00:00Z"),
        ),
        "act_on_jobs": {"action": "cancel", "ids": [ids["jobs"]]},
        "insert_rows": {"rows": [{"n": 1}]},
        "upsert_rows": {"rows": [{"n": 1}]},
        "update_rows": {"match": match, "values": {"n": 2}},
    }
    queries = {"upload_file": "?path=new", "delete_rows": '?match=[{"column":"n","value":1}]'}
    fields = {"run": "input", "job": "input", "event": "message", "webhook": "request"}
    for noun, field in fields.items():
        queries[f"get_{noun}_payload"] = f"?select={field}"
    found = {}
    for template, methods in api.get("/openapi.json")["paths"].items():
        collection = template.removeprefix("/v1/").partition("/")[0]
        values = {"name": names.get(collection, flow), "id": ids.get(collection), "alias": "live"}
        path = re.sub(r"\{(\w+)\}", lambda m, values=values: values.get(m[1]) or "1", template)
        for method, operation in methods.items():
            id_ = operation["operationId"]
            is_open = template in PUBLIC or id_ in SELF_GUARDED
            assert bool(operation.get("security")) != is_open, id_
            if not is_open and id_ not in FOR_ANY_ACCOUNT:
                found[id_] = (method, path + queries.get(id_, ""), bodies.get(id_))
    assert len(found) > 150
    return found


def statuses(client, operations):
    return {id_: client.send(*request).status_code for id_, request in operations.items()}


def test_every_route_refuses_a_request_with_no_key_or_a_wrong_one(api, operations):
    anonymous = Api(api.url, "sw_wrong")
    assert set(statuses(anonymous, operations).values()) == {401}
    del anonymous.http.headers["Authorization"]
    assert set(statuses(anonymous, operations).values()) == {401}


def test_an_account_with_no_rights_sees_only_its_own_affairs(api, operations):
    answers = statuses(api.account(), operations)
    allowed = {id_: status for id_, status in answers.items() if status != 403}
    assert allowed == dict.fromkeys(OWN_AFFAIRS, 200)


def test_a_reader_changes_and_starts_nothing(api, operations):
    answers = statuses(api.account(roles=["AUTOMATION_READ"]), operations)
    writes = {id_: status for id_, status in answers.items() if operations[id_][0] != "get"}
    assert {id_: status for id_, status in writes.items() if status != 403} == {}
    readable = {
        operations[id_][1].split("/")[2]
        for id_, status in answers.items()
        if status == 200 and id_ not in OWN_AFFAIRS
    }
    assert readable == {
        *("automations", "agents", "components", "job-templates", "providers", "toolsets"),
        *("runs", "approvals", "jobs", "schedules", "events", "event-history", "webhooks"),
        "incidents",
    }


def test_the_public_routes_need_no_key(api):
    assert {httpx.get(api.url + path, trust_env=False).status_code for path in PUBLIC} == {200}
