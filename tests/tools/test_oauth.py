import base64
import hashlib
import json
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.steps import for_each
from tests.support.tools import error_of, tool


class Provider:
    """An authorization server whose codes and refresh tokens work once, and an API behind it."""

    def __init__(self, api, receiver):
        self.api, self.name = api, unique("oauth")
        self.issued, self.lifetimes = 0, []
        self.challenge = self.access = self.refresh = None
        receiver.routes["/token"], receiver.routes["/me"] = self._token, self._me
        self.definition = {
            "kind": "Connection",
            "name": self.name,
            "baseUrl": receiver.url,
            "oauth2": {
                "authorizeUrl": f"{receiver.url}/consent?tenant=1",
                "tokenUrl": f"{receiver.url}/token",
                "clientId": "client",
                "clientSecret": api.secret("secret-of-the-client"),
                "scopes": ["read", "write"],
            },
        }
        api.apply(self.definition)
        self.step = tool("me", "http", {"url": "/me"}, self.name)

    def consent(self, url=None, code="the-code"):
        """What a browser does. Gives the page that it ends on."""
        url = url or self.api.ok("POST", f"/v1/connections/{self.name}/authorize")["url"]
        self.asked = dict(parse_qsl(urlsplit(url).query))
        self.challenge = self.asked["code_challenge"]
        query = {"state": self.asked["state"], "code": code}
        return httpx.get(self.asked["redirect_uri"], params=query, trust_env=False, timeout=90)

    @property
    def status(self):
        return self.api.get(f"/v1/connections/{self.name}/grant")["status"]

    def _token(self, request):
        form = request.form
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        if form["grant_type"] == "authorization_code":
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            given = (form["code"], proof, form["redirect_uri"])
            is_right = given == ("the-code", self.challenge, self.asked["redirect_uri"])
        else:
            is_right = form["refresh_token"] == self.refresh
        if not is_right or form["client_secret"] != "secret-of-the-client":
            return Reply({"error": "invalid_grant", "error_description": f"Not {form}"}, 400)
        self.issued += 1
        self.access, self.refresh = f"access-token-{self.issued}", f"refresh-token-{self.issued}"
        life = self.lifetimes.pop() if self.lifetimes else 3600
        return Reply(
            {"access_token": self.access, "refresh_token": self.refresh, "expires_in": life}
        )

    def _me(self, request):
        given = request.headers["Authorization"]
        return Reply({"token": given}, 200 if given == f"Bearer {self.access}" else 401)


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
    receiver.routes["/token"] = working
    assert api.run(provider.step)["status"] == "FINISHED"


def test_tokens_do_not_follow_a_connection_to_other_hosts(api, provider):
    provider.consent()
    api.apply({**provider.definition, "description": "Edited"})
    assert provider.status == "CONNECTED"
    api.apply({**provider.definition, "hosts": ["example.com"]})
    assert "is not connected" in error_of(api.run(provider.step), "me")
    editor = api.account(grants=["connection:*:write"])
    assert editor.send("POST", f"/v1/connections/{provider.name}/authorize").status_code == 403


def test_a_preset_needs_only_the_client(api):
    name = unique("gmail")
    api.apply({"kind": "Connection", "name": name, "oauth2": {"preset": "google", "clientId": "a"}})
    url = urlsplit(api.ok("POST", f"/v1/connections/{name}/authorize")["url"])
    query = dict(parse_qsl(url.query))
    assert (url.hostname, query["access_type"]) == ("accounts.google.com", "offline")
    assert query["scope"].endswith("/gmail.send")
