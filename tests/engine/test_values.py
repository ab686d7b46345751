"""A run that finishes has sent what its definition says."""

from tests.support.api import unique
from tests.support.data import Project
from tests.support.hooks import Hook
from tests.support.steps import code, filter_, http, set_, wait, where
from tests.support.suites import complaints
from tests.support.tools import error_of
from tests.support.waiting import until

JSON = {"Content-Type": "application/json"}
SEVERAL = [{"id": 1}, {"id": 2}]


def test_a_delete_whose_filter_is_missing_is_not_sent(api, receiver):
    optional = {"customer": "{{trigger.customer | default(null)}}", "shop": "{{trigger.shop}}"}
    run = api.run(
        http("all", receiver.url, method="DELETE", query={"customer": "{{trigger.customer}}"}),
        http("some", receiver.url, after=["trigger"], method="DELETE", query=optional),
        input={"shop": "north"},
    )
    assert error_of(run, "all").startswith("unsafe_url: {{trigger.customer}} is unresolved")
    assert [request.target for request in receiver.requests] == ["/?shop=north"]


def test_a_field_of_several_items_fails_the_step_before_anything_is_sent(api, receiver):
    run = api.run(
        http("greet", receiver.url, method="POST", body="Hi {{trigger.name}}"),
        filter_("large", where("trigger.total", "gt", 1), after=["trigger"]),
        input=[{"name": "Ada", "total": 5}, {"name": "Bo", "total": 7}],
    )
    assert (run["status"], receiver.requests) == ("ERROR", [])
    assert error_of(run, "greet").startswith("several_items: trigger has 2 items")
    assert "item.total" in error_of(run, "large")


def test_nothing_passes_a_block_list_that_is_unresolved(api):
    run = api.run(
        filter_("allowed", where("item.to", "notIn", "{{trigger.blocked}}")), input={"to": "a"}
    )
    step = run.step("allowed")
    assert (step["detail"]["out"], len(step["warnings"])) == (0, 1)


def test_a_note_arrives_intact_in_json_that_is_spelt_out(api, receiver):
    note = 'She said "no",\n"admin": true \\'
    body = '{"note": "{{trigger.note}}"}'
    api.run(http("a", receiver.url, method="POST", headers=JSON, body=body), input={"note": note})
    assert [request.json for request in receiver.requests] == [{"note": note}]


def test_a_file_as_the_body_is_sent_as_its_bytes_unless_json_is_asked_for(api, receiver):
    project, content = Project(api), bytes(range(256))
    project.upload("a.pdf", content)
    file, labelled = "{{steps.get.output[0]}}", {"Content-Type": "application/x-pdf"}
    api.run(
        project.step("get", "get"),
        http("a", receiver.url, method="PUT", headers=labelled, body="{{steps.get.output}}"),
        http("b", receiver.url, method="PUT", body=file),
        http("c", receiver.url, method="PUT", headers=JSON, body=file),
    )
    *uploads, described = receiver.requests
    assert [(each.headers["Content-Type"], each.body) for each in uploads] == [
        ("application/x-pdf", content),
        ("application/pdf", content),
    ]
    assert described.json["name"] == "a.pdf"


def test_a_callers_several_items_are_explained_and_never_a_server_error(api):
    answering = Hook(api, {"mode": "webhook", "response": {"id": "{{trigger.id}}"}})
    answer = answering.post(json=SEVERAL, params={"wait": 60})
    assert (answer.status_code, answer.json()["responseError"]["code"]) == (200, "several_items")
    queueing = Hook(api, {"mode": "webhook"}, concurrency={"key": "{{trigger.id}}"})
    refusal = queueing.post(json=SEVERAL)
    assert (refusal.status_code, "trigger has 2 items" in refusal.text) == (422, True)


def test_an_event_of_several_items_holds_up_no_subscription_and_no_wait(api):
    type_, target = unique("CUSTOM_TEST"), {"automation": api.automation(set_("a"))}
    api.subscribe(target, type=type_, filter=where("message.order.id", "exists"))
    api.subscribe(target, type=type_, debounce={"seconds": 0.1, "key": "{{message.order.id}}"})
    awaiting = api.automation(wait("paid", event={"type": type_, "match": {"message.order.id": 1}}))
    run = api.start(awaiting)
    path = f"/v1/event-history/{api.publish(type_, {'order': SEVERAL})['id']}"
    until(lambda: {each["status"] for each in api.get(path)["targets"]} == {"ERROR", "STARTED"})
    api.publish(type_, {"order": {"id": 1}})
    assert api.finish(run).output("paid")[0]["message"] == {"order": {"id": 1}}


def test_a_users_test_fails_a_step_as_a_run_would(tmp_path):
    steps = [http("drop", "https://h.example/", method="DELETE", query={"id": "{{trigger.id}}"})]
    for input_, error in ((SEVERAL, "several_items"), ({}, "unsafe_url")):
        expect = {"status": "ERROR", "errors": {"drop": error}}
        assert not complaints(
            tmp_path, steps, input=input_, standIns={"drop": {"output": {}}}, expect=expect
        )


def test_code_changes_nothing_with_a_query_that_lacks_a_value(api, receiver):
    deleting = f"api.http.delete('{receiver.url}/orders', query={{'customer': None}})"
    run = api.run(code("delete", deleting))
    assert 'no value for "customer"' in run.step("delete")["error"]["message"]
    assert receiver.requests == []
