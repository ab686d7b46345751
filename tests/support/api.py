"""The HTTP API as a test uses it."""

import json
from uuid import uuid4

import httpx

from tests.support.bulk import whole
from tests.support.waiting import until

TLS = httpx.create_ssl_context()
"""Each client would otherwise spend 20 ms on loading certificates."""


def unique(prefix):
    return f"{prefix}-{uuid4().hex[:10]}"


class Record(dict):
    """A run or a job."""

    api = None
    """The API that gave it, from which an omitted output is fetched."""

    def step(self, id_):
        return next(step for step in self["steps"] if step["id"] == id_)

    def output(self, id_):
        step = self.step(id_)
        assert step["status"] == "FINISHED", step
        return whole(self.api, step, "output")

    @property
    def statuses(self):
        return {step["id"]: step["status"] for step in self["steps"]}


class Api:
    def __init__(self, url, key, name="admin"):
        self.url, self.key, self.name = url, key, name
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=150,
            trust_env=False,
            verify=TLS,
        )

    def send(self, method, path, /, body=None, headers=None, **query):
        content = None if body is None else json.dumps(body)
        return self.http.request(
            method, path, content=content, headers=headers, params=query or None
        )

    def ok(self, method, path, /, body=None, headers=None, **query):
        response = self.send(method, path, body, headers, **query)
        assert response.is_success, response.text
        record = Record(response.json())
        record.api = self
        return record

    def get(self, path, /, **query):
        return self.ok("GET", path, **query)

    def try_apply(self, *definitions, **query):
        return self.send("POST", "/v1/apply", {"definitions": definitions}, **query)

    def apply(self, *definitions, **query):
        return self.ok("POST", "/v1/apply", {"definitions": definitions}, **query)

    def automation(self, *steps, **fields):
        name = fields.pop("name", None) or unique("flow")
        self.apply({"kind": "Automation", "name": name, "steps": steps, **fields})
        return name

    def start(self, name, input=None, wait=0, headers=None):
        return self.ok("POST", f"/v1/automations/{name}/runs", {"input": input}, headers, wait=wait)

    def run(self, *steps, input=None, **fields):
        return self.start(self.automation(*steps, **fields), input, wait=120)

    def finish(self, record, seconds=120):
        kind = "runs" if "steps" in record else "jobs"
        return self.get(f"/v1/{kind}/{record['id']}", wait=seconds)

    def reread(self, run):
        return self.get(f"/v1/runs/{run['id']}")

    def waiting(self, run):
        """The run, once all that is left of it waits."""
        return until(lambda: (now := self.reread(run))["status"] == "WAITING" and now)

    def retry(self, run, **body):
        return self.ok("POST", f"/v1/runs/{run['id']}/retry", body, wait=120)

    def template(self, source, **fields):
        name = unique("task")
        self.apply(
            {"kind": "Component", "name": name, "source": source},
            {"kind": "JobTemplate", "name": name, "component": name, **fields},
        )
        return name

    def start_job(self, name, input=None, wait=0, headers=None, **fields):
        body = {"input": input, **fields}
        return self.ok("POST", f"/v1/job-templates/{name}/jobs", body, headers, wait=wait)

    def job(self, source, input=None, **fields):
        return self.start_job(self.template(source, **fields), input, wait=120)

    def act(self, job, action, body=None, **query):
        return self.ok("POST", f"/v1/jobs/{job['id']}/{action}", body, **query)

    def lineage(self, job):
        """Every attempt, oldest first, once the last has ended."""
        attempts = [self.finish(job)]
        while child_id := attempts[-1]["childId"]:
            attempts.append(self.finish({"id": child_id}))
        return attempts

    def runner(self, *grants):
        """A template's `principal`: a new service account that may run any template."""
        account = self.account("ServiceAccount", roles=["AUTOMATION_RUNNER"], grants=grants)
        return {"mode": "serviceAccount", "name": account.name}

    def logs(self, job):
        page = self.get(f"/v1/jobs/{job['id']}/logs", limit=20_000)
        return [line["text"] for line in page["items"]]

    def publish(self, type_, message=None, headers=None, **fields):
        return self.ok("POST", "/v1/events", {"type": type_, "message": message, **fields}, headers)

    def subscribe(self, target, **fields):
        """A subscription to a type of its own, unless one is given. Returns the type."""
        type_ = fields.pop("type", None) or unique("CUSTOM_TEST")
        self.apply(
            {"kind": "Event", "name": unique("on"), "type": type_, "target": target, **fields}
        )
        return type_

    def upload(self, path, content, headers=None, **query):
        response = self.http.post(
            "/v1/storage", content=content, headers=headers, params={"path": path, **query}
        )
        assert response.status_code == 201, response.text
        return response.json()

    def started(self, outcome):
        """What a firing or an event's target started, once that has ended."""
        assert outcome["status"] == "STARTED", outcome
        collection = {
            "job": "jobs",
            "run": "runs",
            "delivery": "webhooks",
            "event": "event-history",
        }
        return self.get(
            f"/v1/{collection[outcome['started']['type']]}/{outcome['started']['id']}", wait=120
        )

    def runs_of(self, name):
        """Oldest first, each once it has ended."""
        listed = self.get("/v1/runs", automation=name, limit=500)["items"][::-1]
        return [self.get(f"/v1/runs/{run['id']}", wait=120) for run in listed]

    def secret(self, value):
        name = unique("secret")
        self.ok("PUT", f"/v1/secrets/{name}", {"value": value})
        return name

    def account(self, kind="User", **fields):
        """A new account, signed in."""
        name = unique("account")
        self.apply({"kind": kind, "name": name, **fields})
        return Api(self.url, self.ok("POST", f"/v1/accounts/{name}/keys")["key"], name)
