"""Workers that take one sort of work, and workers that are told to stop."""

import re
import subprocess
import sys
from itertools import product

import httpx
import pytest

from tests.support.api import Api
from tests.support.installation import settings_of_another
from tests.support.stack import stepwell
from tests.support.steps import for_each, http, main, set_
from tests.support.waiting import until


@pytest.fixture
def env(stack):
    env = settings_of_another(stack)
    stepwell("migrate", env=env)
    yield env
    stack.stop_others()


def test_workers_take_only_their_own_work_and_drain_on_sigterm(stack, env, receiver):
    api = Api(stack.add_api(**env).url, stepwell("admin-key", env=env).stdout.strip())
    jobs = stack.spawn(
        "worker", "--only", "jobs", "--port", "0", ready="The worker is ready", **env
    )
    *_, probes = re.findall(r"Its metrics are at (\S+)/metrics", stack.log.read_text())
    run = api.start(api.automation(set_("a")))
    delivery = api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/hook"})
    assert api.job(main("return 1"))["status"] == "FINISHED"
    assert (api.reread(run)["status"], receiver.requests) == ("PENDING", [])
    for method, path in product(("GET", "HEAD"), ("/healthz", "/readyz")):
        assert httpx.request(method, probes + path, trust_env=False).status_code == 200
    assert httpx.get(f"{probes}/openapi.json", trust_env=False).status_code == 404
    assert (
        'kind="job",status="FINISHED"} 1.0' in httpx.get(f"{probes}/metrics", trust_env=False).text
    )

    refused = stepwell("recover", "--open-work", "cancel", env=stack.server_env | env)
    assert "A worker is running" in refused.stderr

    others = stack.spawn("worker", "--only", "runs,deliveries", ready="The worker is ready", **env)
    assert (
        api.finish(run)["status"]
        == api.get(f"/v1/webhooks/{delivery['id']}", wait=60)["status"]
        == "FINISHED"
    )

    gates = [receiver.hold(path) for path in ("/job", "/1")]
    job = api.start_job(api.template(main(f"api.http.get('{receiver.url}/job')")))
    once = http("post", receiver.url + "/{{item}}") | {"onInterrupt": "fail"}
    run = api.start(api.automation(for_each("each", once, concurrency=1)), [0, 1, 2, 3])
    drained = stack.log.read_text().count("The worker is draining")
    for path, worker in (("/job", jobs), ("/1", others)):
        receiver.wait_for(path)
        worker.terminate()
    until(lambda: stack.log.read_text().count("The worker is draining") == drained + 2)
    for gate in gates:
        gate.set()
    assert (jobs.wait(20), others.wait(20), receiver.to("/2")) == (0, 0, [])
    stack.add_worker(**env)
    assert api.finish(job)["status"] == api.finish(run)["status"] == "FINISHED"
    assert [len(receiver.to(f"/{item}")) for item in range(4)] == [1] * 4


def test_a_malformed_database_url_is_named_without_its_password(stack):
    env = stack.server_env | {"STEPWELL_DATABASE_URL": "postgresql://me:hunter2/x@127.0.0.1/db"}
    said = stepwell("worker", env=env, timeout=60).stderr
    assert "percent-encode the password" in said
    assert "hunter2" not in said


def test_a_worker_with_no_port_loads_no_web_server():
    script = "import sys, stepwell.cli.main, stepwell.worker.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"fastapi", "uvicorn", "aiohttp.web"}.intersection(loaded) == set()
