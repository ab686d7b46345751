"""Backup and restore, with the commands that the manual gives."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx

from stepwell.adapters.keyring import new_key
from stepwell.local.installing import postgres_folders
from tests.support.hooks import Hook
from tests.support.receiver import Reply
from tests.support.stack import ROOT, STEPWELL, environment, stepwell
from tests.support.steps import approval, http, main, set_, wait
from tests.support.waiting import later, until

UNDER_SECCOMP = [
    sys.executable,
    Path(__file__).with_name("seccomp.py"),
    ROOT / "deploy/sandbox/seccomp.json",
]


def follow_manual(heading, installation, **env):
    manual = (ROOT / "docs/deployment.md").read_text()
    script = re.search(rf"^## {heading}\n.*?```sh\n(.*?)```", manual, re.DOTALL | re.MULTILINE)[1]
    version = int(installation.sql("SHOW server_version_num")[0][0]) // 10_000
    path = f"{Path(STEPWELL).parent}:{postgres_folders()[version]}:{os.environ['PATH']}"
    env = environment(**installation.env | env, PATH=path)
    done = subprocess.run(["sh", "-euc", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def approve(api, run):
    id_ = api.waiting(run).step("ok")["detail"]["approvalId"]
    api.ok("POST", f"/v1/approvals/{id_}/approve", {})


def status_in(installation, record):
    id_ = record["workflowId"]
    return installation.temporal(lambda c: c.get_workflow_handle(id_).describe()).status.name


def in_leap_years(name, automation):
    target = {"automation": automation}
    return {"kind": "Schedule", "name": name, "cron": "0 3 29 2 *", "target": target}


def test_a_backup_brings_everything_back_with_temporal_ahead_or_empty(install, receiver, tmp_path):
    old = install().start()
    api, backup = old.api, str(tmp_path / "backup")
    secret = api.secret("hunter2-hunter2")
    file = api.upload("kept.txt", b"kept")
    hook = Hook(api, {"mode": "webhook"})
    api.apply(in_leap_years("before", hook.name))
    flow = api.automation(
        http("first", f"{receiver.url}/first"),
        approval("ok", "admin"),
        http("second", f"{receiver.url}/second", headers={"X-Token": f"{{{{secrets.{secret}}}}}"}),
    )
    run = api.waiting(api.start(flow))
    job = api.start_job(api.template(main("return api.input()")), [7], scheduledFor=later(86400))
    receiver.routes["/busy"] = Reply(status=503, headers={"Retry-After": "3600"})
    delivery = api.ok("POST", "/v1/webhooks", {"url": f"{receiver.url}/busy"})
    until(lambda: old.sql("SELECT FROM delivery_attempts"))
    schedules = until(old.schedules)

    follow_manual("Backup", old, BACKUP=backup)

    approve(api, run)
    assert api.finish(run)["status"] == "FINISHED"
    stray = api.waiting(api.start(api.automation(set_("a"), wait("long", seconds=86400))))
    api.apply(in_leap_years("after", hook.name))
    until(lambda: len(old.schedules()) == 2)
    refused = stepwell("recover", "--open-work", "cancel", env=old.env)
    assert "A worker is running" in refused.stderr
    old.kill()

    ahead = install(TEMPORAL_NAMESPACE=old.env["TEMPORAL_NAMESPACE"])
    follow_manual("Restore", ahead, BACKUP=backup, OPEN_WORK="resume")
    empty = install()
    follow_manual("Restore", empty, BACKUP=backup, OPEN_WORK="resume")
    keyless = empty.env | {"STEPWELL_ENCRYPTION_KEYS": new_key()}
    assert "backup's keys" in stepwell("recover", "--open-work", "resume", env=keyless).stderr
    for each in (ahead, empty):
        each.env["STEPWELL_ENCRYPTION_KEYS"] = old.env["STEPWELL_ENCRYPTION_KEYS"]
        # Running a job here also shows that the workers' seccomp profile allows enough.
        api = each.start(old.api.key, worker_under=UNDER_SECCOMP).api
        approve(api, run)
        assert api.finish(run)["status"] == "FINISHED"
        assert api.finish(api.act(job, "run-now"))["result"] == [7]
        assert api.send("GET", f"/v1/storage/{file['id']}/content").content == b"kept"
        url, headers = hook.url.replace(old.api.url, api.url), {"X-Stepwell-Key": hook.key}
        assert httpx.post(url, json={}, headers=headers, trust_env=False).is_success
    for each in (ahead, empty):
        until(lambda each=each: each.schedules() == schedules)
        each.kill()
    assert (status_in(ahead, stray), status_in(empty, delivery)) == ("TERMINATED", "RUNNING")
    assert receiver.counts() == {"/first": 1, "/second": 3, "/busy": 1}
    repeats = {(r.headers["Idempotency-Key"], r.headers["X-Token"]) for r in receiver.to("/second")}
    assert [token for _, token in repeats] == ["hunter2-hunter2"]

    cautious = install()
    said = follow_manual("Restore", cautious, BACKUP=backup, OPEN_WORK="cancel")
    assert "webhooks cancelled: 3" in said
    for table, record in {"runs": run, "jobs": job, "deliveries": delivery}.items():
        query = f"SELECT status, error->>'code' FROM {table} WHERE id = $1"
        assert tuple(cautious.sql(query, record["id"])[0]) == ("CANCELLED", "restored")
