import pytest

from tests.support.steps import main
from tests.support.waiting import later

WHO = main("return api.current_user().name")


def test_a_job_acts_as_its_caller_or_its_service_account_and_history_keeps_both(api):
    caller, robot = api.account(roles=["AUTOMATION_RUNNER"]), api.runner()
    for principal, executor in [({"mode": "caller"}, caller.name), (robot, robot["name"])]:
        job = caller.start_job(api.template(WHO, principal=principal), wait=60)
        assert (job["result"], job["executor"], job["initiator"]) == (
            executor,
            executor,
            caller.name,
        )


def test_an_administrator_as_caller_brings_no_administrative_rights(api):
    read = main(f"return api.secret('{api.secret('value')}')")
    job = api.account(roles=["INSTANCE_ADMIN"]).start_job(
        api.template(read, principal={"mode": "caller"}), wait=60
    )
    assert "No access" in job["error"]["message"]


@pytest.mark.parametrize(
    "change", [{"roles": ["AUTOMATION_RUNNER"], "disabled": True}, {"roles": []}]
)
@pytest.mark.parametrize("mode", ["caller", "serviceAccount"])
def test_the_principal_is_checked_when_the_job_runs(api, receiver, mode, change):
    account = api.account("ServiceAccount", roles=["AUTOMATION_RUNNER"])
    principal = {"mode": mode} if mode == "caller" else {"mode": mode, "name": account.name}
    job = account.start_job(
        api.template(main(f"api.http.get('{receiver.url}')"), principal=principal),
        scheduledFor=later(600),
    )
    api.apply({"kind": "ServiceAccount", "name": account.name, **change})
    job = api.act(job, "run-now", wait=60)
    assert (job["status"], job["error"]["code"], receiver.requests) == (
        "ERROR",
        "principal_denied",
        [],
    )
    assert job["processingTime"] == {"seconds": None, "basis": "not measured"}


def test_apply_warns_of_a_service_account_that_may_not_run_its_template(api):
    name, account = api.template(WHO), api.account("ServiceAccount")
    template = {
        "kind": "JobTemplate",
        "name": name,
        "component": name,
        "principal": {"mode": "serviceAccount", "name": account.name},
    }
    [warning] = api.apply(template)["warnings"]
    assert f"job-template:{name}:run" in warning["message"]


def test_the_template_is_read_again_for_each_attempt(api):
    options = {"retry": {"minBackoff": 600, "maxAttempts": 9}, "input": {"n": 1}}
    name = api.template(main("raise ValueError(api.input('templateInputs')['n'])"), options=options)
    first = api.start_job(name, wait=60)
    api.apply(
        {
            "kind": "JobTemplate",
            "name": name,
            "component": name,
            "options": options | {"input": {"n": 2}},
        }
    )
    second = api.act({"id": first["childId"]}, "run-now", wait=60)
    api.ok("DELETE", f"/v1/job-templates/{name}")
    third = api.act({"id": second["childId"]}, "run-now", wait=60)
    assert second["error"]["message"].startswith("ValueError: 2")
    assert (third["error"]["code"], third["childId"]) == ("definition_unavailable", None)


def test_the_instance_policy_sets_the_inherited_principal_and_the_quotas(own_stack):
    api = own_stack.start().api
    robot, editor = api.runner(), api.account(roles=["AUTOMATION_ADMIN"])
    inherits = editor.template(WHO)
    slow = api.template(main("import time; time.sleep(60)"), timeout=100)
    policy = {
        "kind": "InstancePolicy",
        "name": "default",
        "principal": robot,
        "quotas": {"timeout": 2, "memory": 128},
    }
    assert editor.try_apply(policy).status_code == 403
    api.apply(policy)

    assert api.start_job(inherits, wait=60)["result"] == robot["name"]
    assert "timeout of 2 s" in api.start_job(slow, wait=60)["error"]["message"]
    assert (
        editor.try_apply(
            {"kind": "Component", "name": inherits, "source": main("pass")}
        ).status_code
        == 403
    )
    refusals = [
        (policy | {"name": "second"}, "one policy"),
        (policy | {"quotas": {"timeout": 3541}}, "3540"),
        (policy | {"quotas": {"memory": 4097}}, "4096"),
        ({"kind": "JobTemplate", "name": slow, "component": slow, "memory": 129}, "quota of 128"),
    ]
    for definition, cause in refusals:
        assert cause in api.try_apply(definition).json()["detail"]
