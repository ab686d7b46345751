import base64
import json
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from tests.support.api import unique
from tests.support.oauth import Provider
from tests.support.receiver import Reply
from tests.support.steps import for_each
from tests.support.tools import error_of, tool


@pytest.fixture
def provider(api, receiver):
    return Provider(api, receiver)


def test_a_person_connects_by_a_link_that_works_once(api, stack, provider):
    assert f"stepwell connect {provider.name}" in error_of(api.run(provider.step), "me")
    link = stack.cli("connect", provider.name).stdout.split()[-1]
    assert "is connected" in provider.consent(link).text
    assert provider.asked.items() >= {"tenant": "1", "scope": "read write"}.items()
    assert (provider.consent(link).status_code, provider.issued) == (400, 1)
    run = api.run(provider.step)
    assert run.output("me")[0]["body"] == {"token": "Bearer ***"}
    assert stack.places_holding(provider.access, run) == []
    assert stack.places_holding(provider.refresh, run) == []
    assert stack.cli("disconnect", provider.name).returncode == 0
    assert provider.status == "NOT_CONNECTED"


def test_an_answer_that_was_not_asked_for_or_is_refused_connects_nothing(api, receiver, provider):
    callback = f"{api.url}/oauth/callback"
    assert httpx.get(f"{callback}?state=guess&code=the-code", trust_env=False).status_code == 400
    assert "access_denied" in httpx.get(f"{callback}?error=access_denied", trust_env=False).text
    assert receiver.requests == []
    page = provider.consent(code="another-code")
    assert (page.status_code, "invalid_grant" in page.text) == (400, True)
    assert "secret-of-the-client" not in page.text
    assert provider.status == "NOT_CONNECTED"


def test_many_steps_that_find_the_token_stale_refresh_it_once(api, receiver, provider):
    provider.lifetimes = [0]
    provider.consent()
    run = api.run(for_each("all", provider.step, concurrency=20), input=[{}] * 20)
    assert (run["status"], len(receiver.to("/token"))) == ("FINISHED", 2)
    assert {each.headers["Authorization"] for each in receiver.to("/me")} == {
        "Bearer access-token-2"
    }


def test_a_401_refreshes_once_and_a_revoked_grant_says_how_to_reconnect(api, receiver, provider):
    provider.consent()
    flow = api.automation(provider.step)
    provider.access = None
    assert (api.start(flow, wait=60)["status"], provider.issued) == ("FINISHED", 2)
    receiver.routes["/me"] = Reply(status=401)
    assert "answered 401" in error_of(api.start(flow, wait=60), "me")
    assert (provider.issued, len(receiver.to("/me"))) == (3, 4)
    provider.refresh = None
    for _ in range(2):
        run = api.start(flow, wait=60)
        assert "was revoked" in error_of(run, "me")
        assert f"stepwell connect {provider.name}" in error_of(run, "me")
        assert "refresh-token" not in json.dumps(run)
    assert (provider.status, len(receiver.to("/token"))) == ("REVOKED", 4)
    provider.consent()
    assert provider.status == "CONNECTED"


def test_an_outage_of_the_provider_does_not_end_the_grant(api, receiver, provider):
    provider.lifetimes = [0]
    provider.consent()
    working, receiver.routes["/token"] = receiver.routes["/token"], Reply(b"down", 503)
    assert "was not refreshed" in error_of(api.run(provider.step), "me")
    receiver.routes["/token"] = Reply({"access_token": "a", "padding": "x" * 3_000_000})
    assert "over the limit of 2 MB" in error_of(api.run(provider.step), "me")
    receiver.routes["/token"] = working
    assert api.run(provider.step)["status"] == "FINISHED"


def test_a_401_after_a_redirect_does_not_repeat_a_request_that_was_carried_out(
    api, receiver, provider
):
    provider.consent()
    receiver.routes["/orders"] = Reply(status=303, headers={"Location": "/receipt"})
    receiver.routes["/receipt"] = Reply(status=401)
    order = tool("order", "http", {"method": "POST", "url": "/orders"}, provider.name)
    assert "answered 401" in error_of(api.run(order), "order")
    assert (len(receiver.to("/orders")), provider.issued) == (1, 1)

    receiver.routes["/moved"] = Reply(status=307, headers={"Location": "/me"})
    provider.access = None
    moved = tool("moved", "http", {"method": "POST", "url": "/moved"}, provider.name)
    assert (api.run(moved)["status"], provider.issued) == ("FINISHED", 2)


def test_tokens_do_not_follow_a_connection_to_other_hosts(api, provider):
    provider.consent()
    api.apply({**provider.definition, "description": "Edited"})
    assert provider.status == "CONNECTED"
    api.apply({**provider.definition, "hosts": ["example.com"]})
    assert "is not connected" in error_of(api.run(provider.step), "me")
    editor = api.account(grants=["connection:*:write"])
    assert editor.send("POST", f"/v1/connections/{provider.name}/authorize").status_code == 403


def test_a_client_can_sign_in_with_a_basic_header_which_no_error_shows(api, receiver, provider):
    client = {"clientAuth": "basic", "clientId": "a:b", "clientSecret": api.secret("s+/= t")}
    api.apply({**provider.definition, "oauth2": provider.definition["oauth2"] | client})
    header = f"Basic {base64.b64encode(b'a%3Ab:s%2B%2F%3D+t').decode()}"
    receiver.routes["/token"] = Reply(
        {"access_token": "token-1", "refresh_token": "token-2", "expires_in": 0}
    )
    assert "is connected" in provider.consent().text
    receiver.routes["/token"] = Reply({"error": "invalid_client", "error_description": header}, 401)
    assert "invalid_client: Basic ***" in error_of(api.run(provider.step), "me")
    assert [each.headers["Authorization"] for each in receiver.requests] == [header] * 2
    assert receiver.requests[1].form == {"grant_type": "refresh_token", "refresh_token": "token-2"}


def test_a_preset_needs_only_the_client(api):
    name = unique("gmail")
    api.apply({"kind": "Connection", "name": name, "oauth2": {"preset": "google", "clientId": "a"}})
    url = urlsplit(api.ok("POST", f"/v1/connections/{name}/authorize")["url"])
    query = dict(parse_qsl(url.query))
    assert (url.hostname, query["access_type"]) == ("accounts.google.com", "offline")
    assert query["scope"].endswith("/gmail.send")
