import pytest

from stepwell.db.changes import Changes, changes_in
from tests.support.api import unique
from tests.support.browser import signed_in
from tests.support.model import Model, says
from tests.support.steps import approval, for_each, main, set_, wait
from tests.support.updates import following
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def _no_reset_is_due(stack):
    """Wait for the reset that follows the death of an earlier test's processes."""
    lost = "SELECT FROM announcers WHERE pg_try_advisory_xact_lock(20, id)"
    until(lambda: not stack.sql(lost))


def test_a_run_and_its_approval_are_announced_as_they_move(api):
    approver = api.account()
    name = api.automation(approval("ask", approver.name), wait("rest", seconds=3600))
    with following(api) as updates, following(approver) as theirs:
        run = api.waiting(api.start(name))
        [asked] = approver.get("/v1/approvals")["items"]
        theirs.hear("approval", asked["id"])
        updates.hear("event", api.publish("CUSTOM_FLUSH")["id"])
        updates.hear("run", run["id"])
        approver.ok("POST", f"/v1/approvals/{asked['id']}/approve")
        updates.hear("run", run["id"])  # Only its steps have changed.
        theirs.hear("approval", asked["id"])
    assert {kind for kind, _ in theirs.heard} <= {"approval"}
    api.ok("POST", f"/v1/runs/{run['id']}/cancel")


def test_only_what_people_see_of_a_job_or_a_run_is_announced(api, stack):
    job = api.job(main("pass"))
    run = api.run(for_each("each", set_("inner")), input=[{"n": 1}])

    def is_announced(record, query):
        with following(api) as updates:
            stack.sql(query, record["id"])
            updates.hear("event", api.publish("CUSTOM_FLUSH")["id"])
            return record["id"] in {id_ for _, id_ in updates.heard}

    assert is_announced(job, "INSERT INTO job_logs VALUES ($1, 99, now(), 'stdout', 'a')")
    assert is_announced(job, "UPDATE jobs SET progress = '0.5' WHERE id = $1")
    assert not is_announced(
        job, "UPDATE jobs SET progress = '0.5', lease_until = now() WHERE id = $1"
    )
    assert not is_announced(run, "UPDATE run_steps SET lease_until = now() WHERE run_id = $1")
    inner = "UPDATE run_steps SET status = 'ERROR' WHERE run_id = $1 AND path <> ''"
    assert not is_announced(run, inner)


def test_hints_go_only_to_those_who_may_read_the_record(api, receiver):
    def make_one_of_each(prefix):
        flow = api.automation(set_("a"), name=f"{prefix}-flow")
        api.ok("PUT", f"/v1/secrets/{prefix}-secret", {"value": "some value"})
        return {
            ("definition", api.get(f"/v1/automations/{flow}")["id"]),
            ("run", api.start(flow, wait=60)["id"]),
            ("secret", f"{prefix}-secret"),
            ("storage", api.upload(f"{prefix}/file", b"")["id"]),
            ("event", api.publish(f"CUSTOM_{prefix}")["id"]),
        }

    mine = unique("team")
    grants = [f"{kind}:*{mine}*:read" for kind in ("automation", "secret", "storage", "event-type")]
    user = api.account(grants=grants)
    with following(user) as updates, following(api) as everything:
        hidden = make_one_of_each(unique("other")) | {
            ("job", api.job(main("pass"))["id"]),
            ("delivery", api.ok("POST", "/v1/webhooks", {"url": receiver.url})["id"]),
        }
        shown = make_one_of_each(mine)
        last = api.publish(f"CUSTOM_{mine}")["id"]
        updates.hear("event", last)
        everything.hear("event", last)
    assert set(updates.heard) == shown
    assert set(everything.heard) >= shown | hidden


def test_the_right_to_run_an_agent_brings_no_hints_of_others_runs(api, receiver):
    agent = Model(receiver, says("ok"), says("ok")).agent(api)
    user = api.account(grants=[f"agent:{agent}:run"])
    path, body = f"/v1/agents/{agent}/runs", {"input": {"prompt": "Hello"}}
    with following(user) as updates:
        others = api.ok("POST", path, body, wait=60)
        updates.hear("run", user.ok("POST", path, body, wait=60)["id"])
    assert ("run", others["id"]) not in updates.heard


def test_a_stream_follows_its_rights_and_ends_with_its_session(api):
    name = api.account(roles=["AUTOMATION_READ"]).name
    browser = signed_in(api, name)
    with following(browser) as updates:
        api.apply({"kind": "User", "name": name, "grants": ["event-type:CUSTOM_KEPT:read"]})
        updates.until("reset")
        lost = api.publish("CUSTOM_LOST")["id"]
        updates.hear("event", api.publish("CUSTOM_KEPT")["id"])
        assert ("event", lost) not in updates.heard
        browser.send("DELETE", "/v1/session")
        updates.until("ended")


def test_a_stream_resumes_on_another_process_with_nothing_missed(api, stack):
    other = stack.add_api()
    try:
        with following(other) as updates:
            updates.hear("event", api.publish("CUSTOM_BEFORE")["id"])
        missed = other.publish("CUSTOM_MEANWHILE")["id"]
        with following(api, updates.mark) as resumed:
            resumed.hear("event", missed)
        with following(api, "1") as too_old:
            assert too_old.next() == "reset"
    finally:
        stack.stop_others()


def test_a_lost_connection_to_postgresql_resets_the_stream(api, stack):
    listeners = r"SELECT pid FROM pg_stat_activity WHERE query ~ '^\s*DELETE.*announce\('"
    with following(api) as updates:
        until(lambda: stack.sql(f"SELECT pg_terminate_backend(pid) FROM ({listeners}) l"))
        updates.until("reset")
        updates.hear("event", api.publish("CUSTOM_AFTER")["id"])


def test_a_reader_that_falls_behind_what_is_kept_must_start_over():
    changes = Changes(kept=3)
    for payload in ("7 run a\nrun b", "8 run c", "8 job d"):
        changes.add(changes_in(payload))
    assert [each.id for each in changes.since(changes.position_of("8"))] == ["c", "d"]
    assert [each.id for each in changes.since(1)] == ["b", "c", "d"]
    assert changes.since(0) is None
    assert changes.position_of("7") is None
