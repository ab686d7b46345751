"""A stand-in for a service that signs in with OAuth 2."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.tools import tool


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
