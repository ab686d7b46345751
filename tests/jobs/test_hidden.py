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
    assert job["result"] == {"last": {"account": "***"}, "ok": True}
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


def test_what_a_hidden_input_is_passed_on_to_hides_it_too(stack, api):
    value, child = uuid4().hex, api.template(main("return len(api.input('doc'))"))
    body = "api.publish_event('CUSTOM_SEEN', api.input())\n"
    body += f"return api.start_job('{child}', api.input())"
    job = api.job(
        main(body),
        {"doc": f"{value} " * 100},
        options={"hideRequest": True},
        principal=api.runner("event-type:CUSTOM_SEEN:write"),
    )
    started = api.finish({"id": job["result"]})
    assert (started["result"], started["inputHidden"], stack.places_holding(value, job)) == (
        3300,
        True,
        [],
    )


def test_a_log_is_withheld_when_there_is_no_result_to_mask_in_it(api):
    job = api.job(main("print('4111' + '2222')\nreturn {1}"), options={"hideResponse": True})
    assert api.logs(job)[0].startswith("The log is withheld")


def test_hiding_keeps_field_names_and_reaches_every_kind_of_value(api):
    rows = [
        {"memo": "total due", "pay": 5000.25 + n, "born": f"07/11/{n % 90 + 10}", "debt": -7000 - n}
        for n in range(300)
    ]
    job = api.job(
        main("print(api.input()[-1])\nreturn {'total': 1, 'due': 2, **api.input()[-1]}"),
        rows,
        options={"hideRequest": True},
    )
    assert job["result"] == {"total": 1, "due": 2, **dict.fromkeys(rows[0], "***")}
    assert not any(character.isdigit() for character in api.logs(job)[0])
