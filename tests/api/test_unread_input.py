"""A part of a request that its route would not read is refused, and not ignored."""

import re
from uuid import uuid4

import pytest

from tests.support.api import Api, unique
from tests.support.assistant import Assistant
from tests.support.steps import set_


def test_a_misspelt_dry_run_applies_nothing(api):
    name = unique("flow")
    refused = api.try_apply(
        {"kind": "Automation", "name": name, "steps": [set_("a")]}, dry_run=True
    )
    assert refused.status_code == 422
    assert refused.json()["errors"] == [
        {
            "location": ["query", "dry_run"],
            "message": 'There is no query parameter "dry_run". Did you mean "dryRun"?',
            "severity": "error",
        }
    ]
    assert api.send("GET", f"/v1/automations/{name}").status_code == 404


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("/v1/runs?state=ERROR", 'Did you mean "status"?'),
        ("/v1/runs?Limit=1", 'Did you mean "limit"?'),
        ("/v1/secrets?q", 'Use "cursor" or "limit".'),
        ("/v1/me/notifications?limit=1", "This route takes none."),
        ("/v1/runs?status=ERROR&status=FINISHED", "is given 2 times. It takes one value."),
    ],
)
def test_a_refusal_says_what_to_write(api, path, advice):
    refused = api.send("GET", path)
    assert (refused.status_code, advice in refused.json()["detail"]) == (422, True), refused.text


def test_every_route_under_v1_refuses_an_unknown_parameter(api):
    answers = {}
    for template, methods in api.get("/openapi.json")["paths"].items():
        path = re.sub(r"\{\w+\}", str(uuid4()), template)
        for method in methods if path.startswith("/v1/") else ():
            answers[method, template] = api.send(method, path, unheardOf=1).text
    assert len(answers) > 150
    assert [route for route, text in answers.items() if "unheardOf" not in text] == []


def test_a_stranger_is_not_told_which_parameters_there_are(api):
    assert Api(api.url, "sw_wrong").send("GET", "/v1/runs", state="ERROR").status_code == 401


def test_a_parameter_that_is_a_list_may_be_repeated(api):
    event = api.publish(unique("CUSTOM_TEST"), metadata={"a": "1", "b": "2"})
    found = api.get("/v1/event-history", type=event["type"], metadata=["a=1", "b=2"])
    assert [each["id"] for each in found["items"]] == [event["id"]]


def test_addresses_outside_v1_take_whatever_their_callers_add(api):
    assert api.send("GET", "/healthz", utm_source="probe").status_code == 200
    answer = api.send("GET", "/oauth/callback", state="stale", code="c", scope="mail")
    assert (answer.status_code, "query parameter" in answer.text) == (400, False)


def test_a_flood_of_unknown_parameters_gets_a_short_refusal(api):
    refused = api.send("GET", "/v1/runs", **{f"p{n}": "" for n in range(2_000)})
    assert (refused.status_code, len(refused.json()["errors"])) == (422, 10)


def test_a_route_with_no_body_refuses_one_that_says_something(api):
    path = f"/v1/automations/{api.automation(set_('a'))}"
    refused = api.send("DELETE", path, {"dryRun": True})
    assert (refused.status_code, "takes no body" in refused.text) == (422, True)
    assert api.get(path)["deletedAt"] is None
    assert api.send("DELETE", path, {}).is_success


def test_an_unknown_key_in_a_body_or_in_mcp_arguments_is_refused(api):
    name = api.automation(set_("a"))
    refused = api.send("POST", f"/v1/automations/{name}/runs", {"inputs": {}})
    assert refused.json()["detail"] == 'unknown key "inputs". Did you mean "input"?'
    assert 'Did you mean "status"?' in Assistant(api).refusal("list_runs", state="ERROR")


def test_every_list_takes_a_cursor_and_a_limit(api):
    document = api.get("/openapi.json")
    lists = {
        path: {each["name"] for each in methods["get"].get("parameters", ())}
        for path, methods in document["paths"].items()
        if "/Page_" in str(methods.get("get", {}).get("responses"))
    }
    assert len(lists) > 30
    assert [path for path, names in lists.items() if not {"cursor", "limit"} <= names] == []


def test_a_list_that_is_worked_out_whole_can_be_read_in_pages(api):
    path = f"/v1/runs/{api.run(set_('a'), set_('b'), set_('c'))['id']}/steps"
    first = api.get(path, limit=2)
    rest = api.get(path, limit=2, cursor=first["nextCursor"])
    assert (len(first["items"]), rest["nextCursor"]) == (2, None)
    assert first["items"] + rest["items"] == api.get(path)["items"]
