"""Schemathesis over the whole OpenAPI document, in search of a 5xx: `make fuzz`.

Nothing that it makes up is ever sent anywhere, looked up or run. Only workers reach outside, and
the installation has none left by the time it starts. Addresses are pinned to a receiver besides.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.faults.cluster import Cluster
from tests.support.receiver import Receiver
from tests.support.stack import ROOT, STEPWELL, environment
from tests.support.steps import approval, code, main, set_

KNOWN = "known"
"""The name of one definition of each kind."""

_EXCLUDED = (
    "/v1/updates",  # Its answer never ends.
    "/v1/toolsets/{name}/refresh",  # It waits for a worker to read an address.
)


@contextmanager
def target(folder):
    """An API with something of each kind in it. Gives the function that fuzzes it."""
    with (
        closing(Receiver()) as receiver,
        Cluster.running(
            folder, apis=1, workers=1, STEPWELL_EGRESS_DENY="0.0.0.0/0,::/0"
        ) as cluster,
    ):
        api = cluster.api
        api.get("/openapi.json")  # Making it may take longer than Schemathesis waits.
        ids = _furnish(api, receiver.url)
        cluster.having("worker")[0].kill()
        delivery = api.ok("POST", "/v1/webhooks", {"url": receiver.url})
        pins = {"receiver": receiver.url, "ids": ids | {"webhooks": [delivery["id"]]}}

        def fuzz(*options, definitions=False, **streams):
            return subprocess.run(
                [
                    *(Path(STEPWELL).with_name("schemathesis"), "run", f"{api.url}/openapi.json"),
                    *("--header", f"Authorization: Bearer {api.key}"),
                    *("--checks", "not_a_server_error", "--max-redirects", "0"),
                    *("--generation-database", "none", "--suppress-health-check", "all"),
                    *("--request-timeout", "60", "--warnings", "off", "--no-shrink"),
                    *(f"--exclude-path={path}" for path in _EXCLUDED),
                    *map(str, options),
                ],
                cwd=folder,
                env=environment(
                    PYTHONPATH=str(ROOT),
                    NO_PROXY="*",
                    SCHEMATHESIS_HOOKS="tests.faults.fuzzing_hooks",
                    FUZZING=json.dumps(pins | {"definitions": definitions}),
                ),
                text=True,
                check=False,
                **streams,
            )

        yield fuzz
        api.get("/v1/me")  # Had it locked itself out, it would have tested nothing from there on.
        assert receiver.requests == []


def _furnish(api, url):
    """Returns the ids of what has no name, by collection."""
    api.ok("PUT", f"/v1/secrets/{KNOWN}", {"value": "a-known-secret"})
    types = ("text", "integer", "decimal", "boolean", "datetime", "json", "file")
    oauth = {"authorizeUrl": url, "tokenUrl": url, "clientId": "id", "clientSecret": KNOWN}
    document = {"openapi": "3.1.0", "paths": {"/": {"get": {"operationId": "get"}}}}
    steps = [set_("first"), approval("ok", "admin"), code("fail", "return 1 / 0")]
    kinds = {
        "User": {},
        "ServiceAccount": {"name": f"{KNOWN}-service"},
        "Component": {"source": main("print(1)\nreturn 1 / api.input('by')")},
        "JobTemplate": {"component": KNOWN},
        "Provider": {"signature": {"header": "X-Signature"}},
        "Connection": {"baseUrl": url, "oauth2": oauth},
        "Toolset": {"connection": KNOWN, "openapi": {"document": document}},
        "Database": {"columns": {each: {"type": each, "unique": each == "text"} for each in types}},
        "Project": {},
        "Automation": {"trigger": {"mode": "webhook"}, "steps": steps},
        "Agent": {"model": "openai:gpt-4o-mini", "baseUrl": url},
        "Schedule": {"cron": "0 0 29 2 *", "target": {"jobTemplate": KNOWN}},
        "Event": {"type": "CUSTOM_KNOWN", "target": {"automation": KNOWN}},
    }
    api.apply(*({"kind": kind, "name": KNOWN, **fields} for kind, fields in kinds.items()))
    api.ok("POST", f"/v1/automations/{KNOWN}/versions", {})
    api.ok("POST", f"/v1/databases/{KNOWN}/rows", {"rows": [{"text": "a", "integer": 1}]})
    file = api.ok("PUT", f"/v1/projects/{KNOWN}/files/{KNOWN}", "text")
    jobs = [api.start_job(KNOWN, {"by": by}) for by in (0, 1)]
    runs = [api.start(KNOWN) for _ in range(3)]
    for run in runs:
        api.waiting(run)
    approvals = api.get("/v1/approvals")["items"]
    api.ok("POST", f"/v1/approvals/{approvals[0]['id']}/approve")
    records = {
        "runs": runs,
        "jobs": list(map(api.finish, jobs)),
        "approvals": approvals,
        "event-history": [api.publish("CUSTOM_KNOWN")],
        "storage": [api.upload("known.txt", b"text")],
        "accounts": [api.ok("POST", f"/v1/accounts/{KNOWN}/keys")],
        "files": [{"id": file["fileId"]}],
    }
    return {collection: [each["id"] for each in made] for collection, made in records.items()}


def _main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.fuzzing")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=180, help="for random requests")
    given = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="stepwell-fuzzing-"))
    print(f"The API's log is in {folder}, and stays there if anything is found.", flush=True)
    with target(folder) as fuzz:
        usual = (f"--seed={given.seed}", "--continue-on-failure")
        passes = [
            fuzz(*usual, "--phases=fuzzing", f"--max-time={given.seconds}", definitions=True),
            # Every boundary of every field. Those of definitions are too many to go through.
            fuzz(*usual, "--phases=examples,coverage"),
        ]
    if any(each.returncode for each in passes):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    _main()
