"""An automation with an inbound trigger, as a caller or a provider sees it."""

import hmac
import json
from uuid import uuid4

import httpx

from tests.support.api import TLS
from tests.support.incidents import incidents_of
from tests.support.steps import set_


class Hook:
    def __init__(self, api, trigger, *steps, **fields):
        self.api, self.steps = api, steps or [set_("a")]
        self.name = api.automation(*self.steps, trigger=trigger, **fields)
        self.path = f"/v1/automations/{self.name}"
        self.url, self.key = self.state["url"], self.state["key"]

    @property
    def state(self):
        return self.api.get(self.path)["hook"]

    def edit(self, trigger):
        self.api.automation(*self.steps, trigger=trigger, name=self.name)

    def post(self, headers=None, **request):
        headers = {"X-Stepwell-Key": self.key} if headers is None else headers
        return httpx.post(
            self.url, headers=headers, trust_env=False, verify=TLS, timeout=90, **request
        )

    def inputs(self):
        return [run["input"] for run in self.api.runs_of(self.name)]

    def dropped(self, **query):
        return self.api.get(f"{self.path}/hook/dropped", limit=500, **query)["items"][::-1]

    def replay(self, **query):
        """Replay all that is kept, and return the status of each drop afterwards."""
        replayed = self.api.ok("POST", f"{self.path}/hook/dropped/replay", **query)["items"]
        return [each["status"] for each in replayed]

    def open_incidents(self):
        return [each["cause"] for each in incidents_of(self.api, self.name, open=True)]


class SignedHook(Hook):
    """An app trigger whose provider signs as GitHub does."""

    def __init__(self, api, trigger=None, secret="the right secret", **fields):
        self.secret = api.secret(secret)
        self.trigger = {"mode": "app", "provider": "github", "secret": self.secret}
        super().__init__(api, self.trigger | (trigger or {}), **fields)

    def set_secret(self, value="the right secret"):
        self.api.ok("PUT", f"/v1/secrets/{self.secret}", {"value": value})

    def deliver(self, body, id_=None, secret="the right secret"):
        raw = json.dumps(body).encode()
        signature = hmac.new(secret.encode(), raw, "sha256").hexdigest()
        headers = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Event": "push"}
        return self.post(headers | {"X-GitHub-Delivery": id_ or uuid4().hex}, content=raw)
