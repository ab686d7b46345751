"""The audit log's account of a change, and the changes that would lock everyone out."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import unique
from tests.support.steps import http, set_


def changes_to(api, target):
    return [each["changes"] for each in api.get("/v1/audit", target=target)["items"][::-1]]


def test_the_audit_log_says_what_changed_in_an_account(stack, api):
    user = {"kind": "User", "name": unique("user"), "roles": ["AUTOMATION_READ"]}
    api.apply(user)
    api.apply({**user, "grants": ["secret:crm:read"]})
    api.apply({**user, "roles": [], "grants": ["secret:crm:read"], "disabled": True})
    assert changes_to(api, f"user/{user['name']}") == [
        ["roles: added AUTOMATION_READ"],
        ["grants: added secret:crm:read"],
        ["roles: removed AUTOMATION_READ", "disabled: unset to true"],
    ]
    listed = stack.cli("get", "audit", "--about", f"user/{user['name']}").stdout
    assert "grants: added secret:crm:read" in listed


def test_the_audit_log_quotes_no_text_that_could_be_a_credential(api):
    name = api.automation(set_("a"), set_("b"), description="key-one")
    typed = http("a", "https://example.com", headers={"x-key": "key-two"})
    trigger = {"mode": "manual", "demoData": {"key-three": 1}}
    api.automation(typed, set_("c"), name=name, description="key-four", trigger=trigger)
    assert set(changes_to(api, f"automation/{name}")[1]) >= {
        "steps: added c",
        "steps: removed b",
        "steps: changed a",
        "description: changed",
        "trigger.demoData: set",
    }
    assert "key-" not in json.dumps(api.get("/v1/audit", target=f"automation/{name}"))


def test_the_last_administrator_cannot_be_taken_away(own_stack):
    api = own_stack.start().api
    admin = {"kind": "User", "name": "admin", "roles": ["INSTANCE_ADMIN"]}
    for change in ({"disabled": True}, {"roles": ["AUTOMATION_ADMIN"]}):
        saved = api.send("PUT", "/v1/users/admin", {**api.get("/v1/users/admin"), **change})
        for refusal in (saved, api.try_apply(admin | change)):
            assert refusal.status_code == 409
            assert "Give that role to another account first." in refusal.json()["detail"]
    assert api.send("DELETE", "/v1/users/admin").status_code == 409

    second = api.account(roles=["INSTANCE_ADMIN"])
    both = [admin | {"name": name, "disabled": True} for name in ("admin", second.name)]
    assert api.try_apply(*both).status_code == 409
    api.apply(both[0])

    removals = (
        lambda by, of: by.try_apply(admin | {"name": of.name, "disabled": True}),
        lambda by, of: by.send("DELETE", f"/v1/users/{of.name}"),
    )
    for remove in removals * 3:
        pair = [second, second.account(roles=["INSTANCE_ADMIN"])]
        with ThreadPoolExecutor(2) as pool:
            answers = list(pool.map(remove, pair, pair[::-1]))
        [second] = [by for by, answer in zip(pair, answers, strict=True) if answer.is_success]
        assert second.get("/v1/me")["name"] == second.name
