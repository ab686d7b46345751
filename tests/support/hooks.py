"""An automation with an inbound trigger, as a caller or a provider sees it."""

import httpx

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
        return httpx.post(self.url, headers=headers, trust_env=False, timeout=90, **request)

    def inputs(self):
        return [run["input"] for run in self.api.runs_of(self.name)]

    def dropped(self):
        return self.api.get(f"{self.path}/hook/dropped", limit=500)["items"][::-1]
