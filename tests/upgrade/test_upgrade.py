"""The last release writes PostgreSQL, Temporal and files, and this one takes them over.

The earlier code really runs, since Temporal's own state cannot be carried between its versions.
It runs on the packages of its own uv.lock: those that differ from today's are installed for it.
At each release, move EARLIER to the commit that was released.
"""

import json
import subprocess
import sys

import pytest

from tests.support.bulk import handing_on, rows, whole
from tests.support.hooks import Hook
from tests.support.stack import ROOT, environment
from tests.support.steps import (
    approval,
    call,
    code,
    filter_,
    for_each,
    http,
    main,
    set_,
    wait,
    where,
)
from tests.support.waiting import later, until

EARLIER = "236c7144a7b6923df6b8ab2fe47f13ea1e97aaf0"
MIGRATIONS = "src/stepwell/db/migrations"


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A checkout of the earlier commit."""
    found = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True, check=False)
    assert not found.returncode, f"This checkout lacks {EARLIER}. Run `git fetch --unshallow`."
    folder = tmp_path_factory.mktemp("earlier")
    subprocess.run(["tar", "-x"], cwd=folder, input=found.stdout, check=True)
    return folder


def locked_in(checkout):
    """Return the requirements that a checkout's uv.lock pins for running Stepwell."""
    command = [sys.executable, "-m", "uv", "export", "--frozen", "--no-dev", "--no-emit-project"]
    command += ["--no-hashes", "--no-header", "--no-annotate"]
    return set(subprocess.check_output(command, cwd=checkout, text=True).splitlines())


@pytest.fixture(scope="module")
def earlier_path(earlier):
    """The PYTHONPATH on which the earlier code and its packages come before the installed ones."""
    packages = earlier / "packages"
    if changed := locked_in(earlier) - locked_in(ROOT):
        install = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
        subprocess.run([*install, "--no-deps", "--target", packages, *changed], check=True)
    return f"{earlier / 'src'}:{packages}"


def test_no_earlier_migration_has_changed(earlier):
    scripts = {file.name: file.read_text() for file in (earlier / MIGRATIONS).iterdir()}
    assert scripts
    assert {name: (ROOT / MIGRATIONS / name).read_text() for name in scripts} == scripts


def what_of(now, before):
    """`now` without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {key: what_of(now[key], before[key]) for key in before if key in now}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(what_of, now, before))
    return now


def schedule_in_temporal(stack, definition):
    handle = f"schedule-{definition['id']}"
    found = stack.temporal(lambda client: client.get_schedule_handle(handle).describe())
    return found.info.created_at, found.info.next_action_times[0], found.schedule.state.paused


def test_what_it_left_is_unchanged_and_its_work_finishes(
    earlier, earlier_path, own_stack, receiver
):
    stack, old_code = own_stack, {"PYTHONPATH": earlier_path}
    ask = [sys.executable, "-c", "import stepwell.worker as it; print(it.__file__)"]
    assert str(earlier) in subprocess.check_output(ask, env=environment(**old_code), text=True)
    stack.env |= old_code | {"STEPWELL_DRAIN_SECONDS": "0", "STEPWELL_LEASE_SECONDS": "3"}
    api = stack.start().api

    inputs = main("return api.input('templateInputs')")
    template = api.template(inputs, options={"input": {"a": 1, "b": {"x": 1}}})
    schedule = {"kind": "Schedule", "cron": "30 2 29 2 *", "timezone": "Europe/Warsaw"}
    schedule |= {"target": {"jobTemplate": template}, "input": {"b": {"y": 2}}}
    api.apply(
        schedule | {"name": "merging"},
        schedule | {"name": "replacing", "inputMode": "replace", "paused": True},
    )
    hook = Hook(api, {"mode": "webhook"})
    assert hook.post({}, json={}).status_code == 401
    handler = api.automation(set_("a"))
    api.subscribe({"automation": handler}, type="CUSTOM_LATE", debounce={"seconds": 3600})
    api.subscribe({"jobTemplate": template}, type="STORAGE_DELETED", name="on-file")
    once = {"X-Stepwell-Key": hook.key, "Idempotency-Key": "before the upgrade"}
    keyed = hook.post(once, json={}, params={"wait": 60}).json()
    grouped = api.publish("CUSTOM_LATE")
    slashes = api.automation(filter_("f", where("item.id", "regex", "/^inv/i")))
    file = api.upload("kept.txt", b"kept")
    token = {"X-Token": f"{{{{secrets.{api.secret('hunter2-hunter2')}}}}}"}
    asking = api.automation(
        http("first", f"{receiver.url}/first"),
        approval("ok", "admin"),
        http("second", f"{receiver.url}/second", headers=token),
    )
    listening = api.automation(
        for_each("each", wait("go", event={"type": "CUSTOM_GO"})), set_("done")
    )
    asked = api.waiting(api.start(asking, {"big": 2**70, "text": "\0é"}))
    parent = api.waiting(api.start(api.automation(call("child", listening)), [1, 2]))
    printing = code("print", 'print("x" * 20_000)')
    large = api.run(printing, *handing_on(1), input={"rows": (many := rows(1200))})
    job = api.start_job(template, scheduledFor=later(86400))
    gate = receiver.hold("/slow")
    busy = api.start(api.automation(http("slow", f"{receiver.url}/slow"), set_("done")))
    receiver.wait_for("/slow")
    until(lambda: not stack.sql("SELECT FROM errands WHERE kind IN ('sync-timer', 'count-text')"))
    for each in api.get("/v1/runs", automation=listening)["items"]:
        api.waiting(each)

    paths = [hook.path, f"/v1/job-templates/{template}", f"/v1/storage/{file['id']}"]
    paths += [f"{hook.path}/hook/dropped", f"/v1/automations/{slashes}"]
    paths += [f"/v1/schedules/{name}" for name in ("merging", "replacing")]
    paths += [f"/v1/runs/{asked['id']}", f"/v1/runs/{parent['id']}", f"/v1/jobs/{job['id']}"]
    before = {path: api.get(path) for path in paths}
    schedules = [before[f"/v1/schedules/{name}"] for name in ("merging", "replacing")]
    in_temporal = [schedule_in_temporal(stack, each) for each in schedules]
    assert stack.stop() == 0
    gate.set()

    del stack.env["PYTHONPATH"]
    key, api = api.key, stack.start().api
    assert api.key == key
    assert what_of({path: api.get(path) for path in paths}, before) == before
    assert [schedule_in_temporal(stack, each) for each in schedules] == in_temporal
    assert api.send("GET", f"/v1/storage/{file['id']}/content").content == b"kept"
    bounded, address = api.reread(large), f"/v1/runs/{large['id']}/payload"
    assert bounded.step("print")["detail"] == large.step("print")["detail"]
    assert bounded["omitted"]["input"]["preview"].startswith('{"rows":[{"n":0,')
    assert api.get(address, select="input/rows", offset=1199)["value"] == many[1199:]
    assert whole(api, bounded.step("s0"), "output") == large.output("s0")
    assert whole(api, api.retry(large, fromStep="s0"), "input") == large["input"]
    assert hook.post(json={"n": 1}).is_success
    assert [
        api.started(api.ok("POST", f"/v1/schedules/{name}/trigger"))["result"]
        for name in ("merging", "replacing")
    ] == [{"a": 1, "b": {"y": 2}}, {"b": {"y": 2}}]

    findings = json.loads(stack.cli("doctor", "--json").stdout)["findings"]
    [touched] = (each["message"] for each in findings if each["check"] == "definitions")
    assert {line.partition(":")[0] for line in touched.splitlines()} == {
        f"automation/{slashes}",
        "event/on-file",
    }
    stack.sql("UPDATE event_groups SET due_at = now()")
    stack.sql("UPDATE errands SET due_at = now() - interval '1 min' WHERE kind = 'flush-group'")
    [handled] = until(lambda: api.runs_of(handler))
    assert handled["cause"] == {"type": "event", "id": grouped["id"]}

    api.ok("POST", f"/v1/approvals/{asked.step('ok')['detail']['approvalId']}/approve", {})
    api.publish("CUSTOM_GO")
    assert api.finish(api.act(job, "run-now"))["result"] == {"a": 1, "b": {"x": 1}}
    assert [api.finish(run)["status"] for run in (asked, parent, busy)] == ["FINISHED"] * 3
    assert [len(receiver.to(path)) for path in ("/first", "/second")] == [1, 1]
    assert receiver.to("/second")[0].headers["X-Token"] == "hunter2-hunter2"
    assert len({each.headers["Idempotency-Key"] for each in receiver.to("/slow")}) == 1

    purge = {"kind": "Schedule", "name": "purge", "cron": "0 0 29 2 *"}
    api.apply(purge | {"target": {"operation": {"purgeHistory": {"olderThan": 0}}}})
    api.ok("POST", "/v1/schedules/purge/trigger")
    until(lambda: api.send("GET", f"/v1/runs/{keyed['id']}").status_code == 404)
    assert hook.post(once, json={}).json()["id"] == keyed["id"]
