from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import Api, unique
from tests.support.steps import code, for_each, http, main, set_
from tests.support.waiting import until


def test_a_grant_reaches_only_the_names_that_it_matches(api):
    prefix = unique("team")
    mine, other = api.automation(set_("a"), name=f"{prefix}-one"), api.automation(set_("a"))
    hidden = api.start(other)
    user = api.account(grants=[f"automation:{prefix}-*:run"])
    run = user.start(mine, wait=60)
    assert [each["name"] for each in user.get("/v1/automations")["items"]] == [mine]
    assert [each["id"] for each in user.get("/v1/runs")["items"]] == [run["id"]]
    assert user.send("GET", f"/v1/runs/{hidden['id']}").status_code == 403
    assert user.send("DELETE", f"/v1/automations/{mine}").status_code == 403


def test_a_key_stops_working_when_it_expires_is_revoked_or_its_account_is_disabled(stack, api):
    account = api.account()
    keys = f"/v1/accounts/{account.name}/keys"
    soon = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
    expiring, revoked = api.ok("POST", keys, {"expiresAt": soon}), api.ok("POST", keys)

    def refusal(key):
        return Api(api.url, key).send("GET", "/v1/me").json().get("detail")

    assert refusal(revoked["key"]) is None
    account.ok("DELETE", f"{keys}/{revoked['id']}")
    assert refusal(revoked["key"]) == "The API key was revoked."
    assert until(lambda: refusal(expiring["key"])) == "The API key has expired."
    api.apply({"kind": "User", "name": account.name, "disabled": True})
    assert "is disabled" in refusal(account.key)
    assert stack.places_holding(account.key) == []


@pytest.mark.parametrize("role", ["INSTANCE_ADMIN", "AUTOMATION_ADMIN"])
def test_administrative_roles_do_not_pass_to_a_run(api, role):
    secret, owner = api.secret("hunter2"), api.account(roles=[role])
    name = owner.automation(set_("read", {"v": f"{{{{secrets.{secret}}}}}"}))
    assert (
        api.start(name, wait=60)
        .step("read")["error"]["message"]
        .startswith(f"No access to '{secret}'")
    )
    api.apply(
        {"kind": "User", "name": owner.name, "roles": [role], "grants": [f"secret:{secret}:read"]}
    )
    run = api.start(name, wait=60)
    assert (run.output("read"), run["initiator"], run["executor"]) == (
        [{"v": "***"}],
        "admin",
        owner.name,
    )


def test_the_owner_is_checked_as_the_run_goes(api, receiver):
    owner, gate = api.account("ServiceAccount"), receiver.hold("/")
    run = api.start(
        api.automation(http("a", receiver.url), http("b", receiver.url), owner=owner.name)
    )
    receiver.wait_for("/")
    api.apply({"kind": "ServiceAccount", "name": owner.name, "disabled": True})
    gate.set()
    run = api.finish(run)
    assert (run["status"], run["error"]["code"], run.statuses["b"]) == (
        "ERROR",
        "principal_denied",
        "SKIPPED",
    )


def test_changing_what_executes_needs_the_right_to_act_as_whoever_runs_it(api):
    robot, editor = api.account("ServiceAccount"), api.account(roles=["AUTOMATION_ADMIN"])
    as_robot = {"mode": "serviceAccount", "name": robot.name}
    flow = api.automation(set_("a"), owner=robot.name)
    task = api.template(main("pass"), principal=as_robot)
    changes = [
        {"kind": "Automation", "name": flow, "steps": [set_("b")]},
        {"kind": "Automation", "name": flow, "steps": [set_("b")], "owner": editor.name},
        {"kind": "Automation", "name": unique("new"), "steps": [set_("b")], "owner": robot.name},
        {"kind": "Component", "name": task, "source": main("return 1")},
        {"kind": "JobTemplate", "name": task, "component": task},
        {"kind": "JobTemplate", "name": unique("new"), "component": task, "principal": as_robot},
    ]
    for change in changes:
        response = editor.try_apply(change)
        assert (response.status_code, f"service-account:{robot.name}:run" in response.text) == (
            403,
            True,
        )
    api.apply(
        {
            "kind": "User",
            "name": editor.name,
            "roles": ["AUTOMATION_ADMIN"],
            "grants": [f"serviceAccount:{robot.name}:run"],
        }
    )
    assert [editor.try_apply(change).status_code for change in changes] == [200] * len(changes)


def test_code_that_runs_as_its_caller_is_changed_only_by_who_may_act_as_anyone(api):
    task = api.template(main("pass"), principal={"mode": "caller"})
    change = {"kind": "Component", "name": task, "source": main("return 1")}
    assert api.account(roles=["AUTOMATION_ADMIN"]).try_apply(change).status_code == 403


def test_nobody_but_an_instance_administrator_changes_accounts_or_others_secrets(api):
    editor = api.account(roles=["AUTOMATION_ADMIN"])
    assert (
        editor.try_apply(
            {"kind": "User", "name": editor.name, "roles": ["INSTANCE_ADMIN"]}
        ).status_code
        == 403
    )
    assert editor.send("POST", f"/v1/accounts/{editor.name}/keys").status_code == 403
    assert editor.send("PUT", f"/v1/secrets/{api.secret('a')}", {"value": "b"}).status_code == 403
    built_in = {"kind": "ServiceAccount", "name": "stepwell-jobs", "grants": ["secret:*:read"]}
    assert "built in" in api.try_apply(built_in).text


def test_every_change_and_operator_action_is_audited(api, receiver):
    receiver.hold("/")
    user = api.account(roles=["INSTANCE_ADMIN"])
    name = user.automation(set_("a"))
    user.automation(http("a", receiver.url), name=name)
    user.automation(http("a", receiver.url), name=name)
    user.ok("POST", f"/v1/runs/{user.start(name)['id']}/cancel")
    user.ok("DELETE", f"/v1/automations/{name}")
    user.ok("POST", f"/v1/automations/{name}/restore")
    user.ok("DELETE", f"/v1/secrets/{user.secret('value')}")
    keys = f"/v1/accounts/{user.name}/keys"
    user.ok("DELETE", f"{keys}/{user.ok('POST', keys)['id']}")
    assert [entry["action"] for entry in api.get("/v1/audit", actor=user.name)["items"]][::-1] == [
        *("definition.created", "definition.updated", "run.started", "run.cancelled"),
        *("definition.deleted", "definition.restored", "secret.created", "secret.deleted"),
        *("key.created", "key.revoked"),
    ]


def test_a_grant_to_write_a_secret_never_leads_to_its_value(api):
    old, new = api.secret("value"), unique("secret")
    writer = api.account(
        grants=[f"secret:{old}:write", f"secret:{new}:write", "automation:*:write"]
    )
    writer.ok("DELETE", f"/v1/secrets/{old}")
    for name in (old, new):
        writer.ok("PUT", f"/v1/secrets/{name}", {"value": "mine"})
        assert writer.run(set_("read", {"v": f"{{{{secrets.{name}}}}}"}))["status"] == "ERROR"
    assert api.run(set_("read", {"v": f"{{{{secrets.{old}}}}}"}))["status"] == "FINISHED"


def test_disabling_its_owner_stops_a_long_for_each(api, receiver):
    owner = api.account("ServiceAccount")
    each = for_each(
        "each",
        code("pause", "import time; time.sleep(0.1)"),
        http("get", receiver.url),
        concurrency=1,
    )
    run = api.start(api.automation(each, owner=owner.name), list(range(500)))
    receiver.wait_for("/")
    api.apply({"kind": "ServiceAccount", "name": owner.name, "disabled": True})
    assert "which is disabled" in api.finish(run)["error"]["message"]


def test_a_key_over_its_rate_limit_gets_429_and_other_keys_do_not(stack, api):
    account = api.account()
    path = f"/v1/accounts/{account.name}/keys"
    key = api.ok("POST", path, {"rateLimit": 3})
    limited = Api(api.url, key["key"])
    answers = [limited.send("GET", "/v1/me") for _ in range(5)]
    assert [each.status_code for each in answers] == [200, 200, 200, 429, 429]
    assert (answers[-1].headers["Retry-After"], answers[-1].json()["code"]) == ("20", "throttled")
    assert account.send("PATCH", f"{path}/{key['id']}", {}).status_code == 403
    assert stack.cli("key", "limit", account.name, key["id"]).returncode == 0
    assert limited.send("GET", "/v1/me").status_code == 200
