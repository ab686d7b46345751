"""The HTTP API as a test uses it."""

import json
from uuid import uuid4

import httpx


def unique(prefix):
    return f"{prefix}-{uuid4().hex[:10]}"


class Record(dict):
    """A run or a job."""

    def step(self, id_):
        return next(step for step in self["steps"] if step["id"] == id_)

    def output(self, id_):
        step = self.step(id_)
        assert step["status"] == "FINISHED", step
        return step["output"]

    @property
    def statuses(self):
        return {step["id"]: step["status"] for step in self["steps"]}


class Api:
    def __init__(self, url, key, name="admin"):
        self.url, self.key, self.name = url, key, name
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=150, trust_env=False
        )

    def send(self, method, path, /, body=None, headers=None, **query):
        content = None if body is None else json.dumps(body)
        return self.http.request(method, path, content=content, headers=headers, params=query)

    def ok(self, method, path, /, body=None, headers=None, **query):
        response = self.send(method, path, body, headers, **query)
        assert response.is_success, response.text
        return Record(response.json())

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

    def secret(self, value):
        name = unique("secret")
        self.ok("PUT", f"/v1/secrets/{name}", {"value": value})
        return name

    def account(self, kind="User", **fields):
        """A new account, signed in."""
        name = unique("account")
        self.apply({"kind": kind, "name": name, **fields})
        return Api(self.url, self.ok("POST", f"/v1/accounts/{name}/keys")["key"], name)
