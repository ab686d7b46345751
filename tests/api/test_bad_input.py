import json
from uuid import UUID, uuid4

import pytest

from tests.support.steps import main, set_


def assert_refused(response, status, cause):
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.status_code, response.json()["status"]) == (status, status), response.text[
        :500
    ]
    assert cause in response.text


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"input": ', 400, "not valid JSON"),
        (b'{"input": "\xff"}', 400, "not valid JSON"),
        (b'{"input": [NaN]}', 400, "NaN is not a JSON number"),
        (b'{"input": [1e999]}', 400, "too large"),
        (b'{"input": [%s]}' % (b"9" * 5000), 400, "4300 digits"),
        (b'{"input": %s}' % (b"[" * 201 + b"]" * 201), 400, "200 levels"),
        (b"[" * 1_000_000, 400, "200 levels"),
        (b'{"input": "%s"}' % (b"x" * (26 << 20)), 413, "25 MB"),
        (b"[]", 422, "must be an object"),
        (b"null", 422, "not null"),
        (b'{"inptu": {}}', 422, "Did you mean"),
        (b'{"\\ud800": {}}', 422, "surrogate"),
        (b'{"input": 5}', 422, "must be a JSON object or list"),
        (b'{"input": "{\\"a\\": 1}"}', 422, "JSON inside a string"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_bad_body_is_refused_with_its_cause_and_starts_nothing(api, body, status, cause):
    name = api.automation(set_("a"))
    assert_refused(api.http.post(f"/v1/automations/{name}/runs", content=body), status, cause)
    assert api.get("/v1/runs", automation=name)["items"] == []


def test_a_body_of_unstated_length_has_the_same_limit(api):
    assert_refused(
        api.http.post("/v1/apply", content=(b" " * (1 << 20) for _ in range(26))), 413, "25 MB"
    )


def test_a_body_is_json_whatever_curl_calls_it(api):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    path = f"/v1/automations/{api.automation(set_('a'))}/runs"
    assert api.http.post(path, content=b'\xef\xbb\xbf{"input": [1]}', headers=headers).json()[
        "input"
    ] == [1]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/nothing", 404, "openapi.json"),
        ("/v1/runs/1", 422, "UUID"),
        (f"/v1/jobs/{UUID(int=1)}", 404, "There is no job"),
        ("/v1/automations/a%00b", 422, "a name is"),
        ("/v1/runs?automation=%00", 422, "a name is"),
        ("/v1/runs?cursor=99999999999999999999", 422, "cursor"),
        ("/v1/runs?limit=0", 422, "limit"),
        ("/v1/runs?status=done", 422, "FINISHED"),
        (f"/v1/runs/{UUID(int=1)}?wait=nan", 422, "wait"),
        ("/v1/audit?actor=%00", 422, "actor"),
    ],
    ids=lambda value: str(value)[:9],
)
def test_a_bad_address_is_refused_with_its_cause(api, path, status, cause):
    assert_refused(api.http.get(path), status, cause)


@pytest.mark.parametrize(
    "odd", [None, True, -1, 10**30, 0.5, "", "\0", "\ud800", "{{", [], [[]], {}, {"\0": "\ud800"}]
)
def test_no_value_in_any_field_is_an_internal_error(api, odd):
    steps = [
        {
            "id": "a",
            "after": [],
            "type": "switch",
            "cases": [{"name": "x", "where": {"field": "trigger", "op": "regex", "value": "a"}}],
        },
        {
            "type": "for_each",
            "items": [],
            "as": "x",
            "steps": [{"type": "code", "source": main("pass"), "timeout": 1}],
        },
        {"type": "tool", "tool": "http", "with": {"url": "u", "headers": {}}},
    ]
    name = f"odd-{uuid4().hex}"
    valid = [
        {
            "kind": "ServiceAccount",
            "name": name,
            "description": "",
            "roles": [],
            "grants": ["secret:a:read"],
        },
        {"kind": "Component", "name": name, "owner": name, "source": main("pass")},
        {
            "kind": "JobTemplate",
            "name": name,
            "component": name,
            "componentVersion": 1,
            "options": {"input": {}},
        },
        {"kind": "Automation", "name": name, "trigger": {"demoData": {}}, "steps": steps},
    ]
    api.apply(*valid)
    for definition in valid:
        for changed in each_with_one_value_replaced(definition, odd):
            response = api.try_apply(changed, dryRun=True)
            assert response.status_code in (200, 422), json.dumps(changed)
    assert api.send("PUT", f"/v1/secrets/{name}", {"value": odd}).status_code in (200, 422)
    for field in ("description", "expiresAt"):
        assert api.send("POST", f"/v1/accounts/{name}/keys", {field: odd}).status_code in (201, 422)


def each_with_one_value_replaced(value, odd):
    yield odd
    if isinstance(value, str) and isinstance(odd, str):
        yield f"{value}#{odd}"
    members = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, member in members:
        for replaced in each_with_one_value_replaced(member, odd):
            copy = value.copy()
            copy[key] = replaced
            yield copy
