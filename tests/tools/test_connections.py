import base64
import json

import pytest

from stepwell.core.definitions.connection import Connection
from tests.support.api import unique
from tests.support.receiver import Receiver, Reply
from tests.support.steps import code
from tests.support.tools import connect, error_of, refusal_of, tool

KEY = "key-of-the-connection"


@pytest.fixture
def elsewhere():
    other = Receiver()
    yield other
    other.close()


def test_each_type_of_connection_signs_a_request_below_its_base_url(api, receiver):
    key, base = api.secret(f"{KEY}\n"), f"{receiver.url}/v2/"
    types = [
        {"apiKey": {"secret": key}},
        {"apiKey": {"secret": key, "header": "X-Key", "prefix": "Token "}},
        {"apiKey": {"secret": key, "query": "key"}},
        {"basic": {"username": "billing", "passwordSecret": key}},
    ]
    steps = [
        tool(f"s{n}", "http", {"url": "/items/{{trigger.id}}?a=1"}, connect(api, base, **each))
        for n, each in enumerate(types)
    ]
    assert api.run(*steps, input={"id": "a b"})["status"] == "FINISHED"
    bearer, header, query, basic = receiver.to("/v2/items/a%20b")
    assert bearer.headers["Authorization"] == f"Bearer {KEY}"
    assert (header.headers["X-Key"], header.headers["Authorization"]) == (f"Token {KEY}", None)
    assert query.query == {"a": "1", "key": KEY}
    assert base64.b64decode(basic.headers["Authorization"][6:]).decode() == f"billing:{KEY}"


def test_a_credential_goes_to_no_other_host(api, receiver, elsewhere):
    receiver.routes["/moved"] = lambda request: Reply(
        status=302, headers={"Location": elsewhere.url + request.target}
    )
    receiver.routes["/pages"] = Reply({"items": [1], "next": f"{elsewhere.url}/2"})
    bearer = connect(api, receiver.url)
    in_query = connect(api, receiver.url, apiKey={"secret": api.secret(KEY), "query": "key"})
    paging = {"by": "url", "items": "body.items", "next": "body.next"}
    run = api.run(
        tool("direct", "http", {"url": elsewhere.url}, bearer, after=0),
        tool("host", "http", {"url": "/", "headers": {"Host": "example.com"}}, bearer, after=0),
        tool("paged", "http", {"url": "/pages", "paging": paging}, bearer, after=0),
        tool("query", "http", {"url": "/moved"}, in_query, after=0),
        tool("climb", "http", {"url": "/items/{{trigger.id}}"}, bearer, after=0),
        tool("moved", "http", {"url": "/moved"}, bearer, after=0),
        input={"id": "../keys"},
    )
    assert f"is only for {receiver.url}" in error_of(run, "direct")
    assert error_of(run, "host").startswith("connection_mismatch")
    assert "another host" in error_of(run, "paged")
    assert "another host" in error_of(run, "query")
    assert error_of(run, "climb").startswith("unsafe_url")
    [followed] = elsewhere.requests
    assert (followed.target, followed.headers["Authorization"]) == ("/moved", None)


def test_other_hosts_get_the_credential_only_over_https_on_its_own_port(api, receiver, elsewhere):
    fields = {"apiKey": {"secret": api.secret(KEY)}, "hosts": ["Files.example", "127.0.0.1"]}
    name = connect(api, receiver.url, **fields)
    run = api.run(tool("plain", "http", {"url": elsewhere.url}, name))
    assert (error_of(run, "plain").startswith("connection_mismatch"), elsewhere.requests) == (
        True,
        [],
    )
    written = {"kind": "Connection", "name": name, "baseUrl": receiver.url, **fields}
    expected = {
        ("https", "files.example", None): True,
        ("https", "files.example", 443): True,
        ("https", "files.example", 8443): False,
        ("http", "files.example", 443): False,
        ("https", "more.files.example", None): False,
    }
    covers = Connection.model_validate(written).covers
    assert {origin: covers(*origin) for origin in expected} == expected


def test_a_user_of_a_connection_cannot_learn_its_credential_from_an_echo(api, receiver):
    receiver.routes["/echo"] = lambda request: Reply({"got": request.headers["Authorization"]})
    name = connect(api, receiver.url)
    user = api.account(grants=["automation:*:write", f"connection:{name}:run"])
    run = user.run(
        tool("echo", "http", {"url": "/echo"}, name),
        code("spell", "return {'letters': list(api.items[0]['body']['got'])}"),
    )
    assert receiver.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "".join(run.output("spell")[0]["letters"]) == "Bearer ***"
    assert KEY not in json.dumps(run)


def test_using_a_connection_needs_the_right_on_saving_and_on_running(api, receiver):
    name = connect(api, receiver.url)
    step = tool("get", "http", {"url": "/"}, name)
    user = api.account(grants=["automation:*:write", f"connection:{name}:run"])
    flow = user.automation(step)
    api.apply({"kind": "User", "name": user.name, "grants": ["automation:*:write"]})
    assert f"No access to '{name}'" in error_of(user.start(flow, wait=60), "get")
    again = user.try_apply({"kind": "Automation", "name": unique("flow"), "steps": [step]})
    assert (again.status_code, f"connection:{name}:run" in again.text) == (403, True)
    assert receiver.requests == []


def test_editing_a_connection_is_no_way_to_use_a_secret(api, receiver):
    secret = api.secret(KEY)
    name = connect(api, receiver.url, apiKey={"secret": secret})
    editor = api.account(grants=["connection:*:write"])
    mine = {"kind": "Connection", "baseUrl": "https://example.com", "apiKey": {"secret": secret}}
    assert editor.try_apply({**mine, "name": name}).status_code == 403
    assert editor.try_apply({**mine, "name": name, "owner": editor.name}).status_code == 403
    assert "must be the name of a secret" in editor.try_apply({**mine, "name": "mine"}).text


def test_a_tool_and_a_connection_that_do_not_fit_are_refused_on_saving(api, receiver):
    name, mail = connect(api, receiver.url), {"to": "a@example.com", "subject": "Hello"}
    assert 'needs a connection with "smtp"' in refusal_of(api, tool("a", "smtp.send", mail, name))
    assert 'needs a "connection"' in refusal_of(api, tool("a", "gmail.send", mail))
    event = tool("a", "event.publish", {"type": "CUSTOM_A"}, name)
    assert 'takes no "connection"' in refusal_of(api, event)
