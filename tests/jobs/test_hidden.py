from uuid import uuid4

import pytest
from temporalio.client import WorkflowFailureError

from tests.support.receiver import Reply
from tests.support.steps import main
from tests.support.waiting import later


def hidden_inputs(stack, *jobs):
    rows = stack.sql(
        "SELECT job_id::text FROM hidden_inputs WHERE job_id = ANY($1)", [job["id"] for job in jobs]
    )
    return [row["job_id"] for row in rows]


def test_no_hidden_payload_or_secret_is_anywhere_whatever_the_code_prints(stack, api, receiver):
    iban, customer, secret, result = (uuid4().hex for _ in range(4))
    name = api.secret(secret)
    body = f"""
        result = {{"receipt": api.http.post("{receiver.url}", body=api.input())["body"]}}
        print("paying", api.input(), api.secret("{name}"))
        api.progress(50, api.input("iban"))
        if api.job.attempt == 1:
            raise ValueError(api.input("iban"))
        print("done", result)
        return result
    """
    options = {
        "hideRequest": True,
        "hideResponse": True,
        "retry": {"minBackoff": 0},
        "concurrency": {"key": "{{input.customer}}"},
    }
    receiver.routes["/"] = lambda _: Reply(result)
    template = api.template(
        main(body), options=options, principal=api.runner(f"secret:{name}:read")
    )
    first, second = api.lineage(
        api.start_job(
            template, {"iban": iban, "customer": customer}, headers={"Idempotency-Key": "k"}
        )
    )
    assert [request.json["iban"] for request in receiver.requests] == [iban, iban]
    assert (second["status"], second["input"], second["result"]) == ("FINISHED", None, None)
    assert api.logs(second) == [
        "paying {'iban': '***', 'customer': '***'} ***",
        "done {'receipt': '***'}",
    ]
    for value in (iban, customer, secret, result):
        assert stack.places_holding(value, first, second) == []
    assert hidden_inputs(stack, first, second) == []


def test_a_large_hidden_input_is_masked_in_a_result_that_is_shown(stack, api):
    rows = [{"account": f"{n}/{uuid4().hex}"} for n in range(2000)]
    job = api.job(
        main("print(api.input()[-1])\nreturn {'last': api.input()[-1], 'ok': True}"),
        rows,
        options={"hideRequest": True},
    )
    assert job["result"] == {"last": {"account": "***/***"}, "ok": True}
    assert stack.places_holding(rows[-1]["account"][-32:], job) == []
    assert (
        stack.sql("SELECT FROM payloads WHERE execution_id = $1 AND sealed IS NOT NULL", job["id"])
        == []
    )


def test_a_hidden_input_is_held_encrypted_only_while_an_attempt_may_need_it(stack, api):
    value, options = uuid4().hex, {"hideRequest": True, "retry": {"minBackoff": 600}}
    name = api.template(
        main("assert api.job.attempt > 1\nreturn len(api.input('v'))"), options=options
    )
    job = api.start_job(name, {"v": value}, scheduledFor=later(600))
    assert (hidden_inputs(stack, job), stack.places_holding(value, job)) == ([job["id"]], [])
    child = {"id": api.act(job, "run-now", wait=60)["childId"]}
    assert hidden_inputs(stack, job, child) == [child["id"]]
    api.act(child, "cancel")
    assert hidden_inputs(stack, job, child) == []

    assert "Give it again" in api.send("POST", f"/v1/jobs/{job['id']}/retry").json()["detail"]
    again = api.act(job, "retry", {"input": {"v": value}}, wait=60)
    assert (again["result"], again["inputHidden"], again["input"]) == (32, True, None)


@pytest.mark.parametrize(
    "fields", [{"options": {"hideRequest": True}}, {"principal": {"mode": "caller"}}]
)
def test_a_temporal_client_cannot_start_what_needs_secrecy_or_a_caller(stack, api, fields):
    argument = {"template": api.template(main("pass"), **fields)}
    with pytest.raises(WorkflowFailureError) as raised:
        stack.temporal(
            lambda c: c.execute_workflow("Job", argument, id=uuid4().hex, task_queue="stepwell")
        )
    assert "use the API" in raised.value.cause.message
