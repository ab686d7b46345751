"""The instance's retention. Time passes by moving every time in the database back."""

import asyncio

import asyncpg

from stepwell.resources.retention import store
from tests.support.api import Record
from tests.support.steps import call, code, for_each, job_step, main, set_, wait
from tests.support.waiting import until

GO_WITH_THEIR_OWNER = {
    *("payloads", "run_steps", "run_waits", "job_logs", "hidden_inputs"),
    *("delivery_attempts", "event_targets", "event_digests", "files"),
}
PRUNE_THEMSELVES = {
    *("idempotency_markers", "sessions", "password_attempts", "oauth_authorizations"),
    *("polled_items", "dropped_deliveries", "errands", "notices", "event_groups"),
    *("kept_arrivals", "tombstones", "history_sizes", "storage_marks"),
    *("cycle_counts", "rate_turns", "rate_queue", "run_pauses"),
}
ARE_NOT_HISTORY = {
    *("definitions", "definition_revisions", "definition_references", "component_versions"),
    *("automation_versions", "version_aliases", "dependency_locks", "toolset_listings"),
    *("api_keys", "passwords", "secrets", "oauth_grants", "notification_preferences"),
    *("timers", "subscriptions", "hooks", "storage_entries", "storage_versions"),
    *("credit_days", "key_usage", "drop_shelves", "schema_migrations", "repairs"),
    *("lanes", "workers", "announcers"),
}


def test_every_table_has_been_thought_of(stack):
    tables = {
        row[0]
        for row in stack.sql("SELECT relname FROM pg_stat_user_tables WHERE schemaname = 'public'")
    }
    purged = {table.name for table in (*store.HISTORY, *store.LEDGERS)}
    assert tables - GO_WITH_THEIR_OWNER - PRUNE_THEMSELVES - ARE_NOT_HISTORY == purged


def let_days_pass(installation, days):
    for table in (*store.HISTORY, *store.LEDGERS):
        times = (
            {table.time} if table.name in ("audit_log", "incidents") else {table.time, "created_at"}
        )
        moves = ", ".join(f"{each} = {each} - interval '{days} days'" for each in times)
        installation.sql(f"UPDATE {table.name} SET {moves}")


def keep(installation, **retention):
    installation.api.apply({"kind": "InstancePolicy", "name": "default", "retention": retention})


def until_purged(installation):
    done = (
        "SELECT FROM errands WHERE kind = 'apply-retention' AND due_at > now() + interval '9 min'"
    )
    until(lambda: installation.sql(done))


def ids(installation, table):
    return {str(row[0]) for row in installation.sql(f"SELECT id FROM {table}")}


def test_it_removes_what_is_old_spares_what_is_needed_and_survives_a_crash(install, receiver):
    one = install().start()
    api = one.api
    api.ok("PUT", "/v1/me/notifications", {"systemMessages": True})
    task = api.template(main("print('hello'); return 1"))
    child = api.automation(set_("a"))
    gone = api.run(call("child", child), job_step("job", task), input={"old": True})
    assert gone["status"] == "FINISHED"
    api.ok("POST", "/v1/webhooks", {"url": receiver.url, "body": 1}, wait=60)
    api.publish("CUSTOM_NOBODY_LISTENS", 1)
    api.run(for_each("each", set_("a"), maxItems=2), input=[1, 2])
    behind = api.run(for_each("each", set_("a"), maxItems=2), input=[1, 2, 3])
    one.sql(
        """INSERT INTO audit_log (actor, action, target, detail)
           SELECT 'admin', 'many', n, '{}' FROM generate_series(1, $1::integer) n""",
        2 * store.PAGE + 1,
    )
    failed = api.run(set_("a"), code("b", "raise ValueError"))

    patient = api.automation(
        job_step("job", task),
        wait("first", event={"type": "CUSTOM_FIRST"}),
        wait("second", event={"type": "CUSTOM_SECOND"}),
    )
    target = {"automation": patient}
    api.apply({"kind": "Schedule", "name": "leap", "cron": "0 0 29 2 *", "target": target})
    firing = api.ok("POST", "/v1/schedules/leap/trigger")
    open_run = Record(id=firing["started"]["id"], steps=[])
    until(lambda: api.reread(open_run).statuses.get("first") == "WAITING")
    early = api.publish("CUSTOM_SECOND", "early")
    until(lambda: not one.sql("SELECT FROM errands WHERE due_at < now() + interval '1 hour'"))
    assert one.sql("SELECT FROM system_messages")

    let_days_pass(one, 40)
    retried = api.retry(failed)
    audited = one.sql("SELECT count(*) FROM audit_log")[0][0]

    async def crash_while_purging():
        holder = await asyncpg.connect(one.env["STEPWELL_DATABASE_URL"])
        await holder.execute("BEGIN; SELECT FROM deliveries FOR UPDATE")
        await asyncio.to_thread(keep, one, historyDays=30)
        blocked = """SELECT FROM pg_stat_activity
                     WHERE wait_event_type = 'Lock' AND datname = current_database()"""
        await asyncio.to_thread(until, lambda: one.sql(blocked))
        one.kill()
        await holder.close()

    asyncio.run(crash_while_purging())
    assert gone["id"] not in ids(one, "runs")
    assert ids(one, "deliveries")
    api = one.start(api.key).api
    until_purged(one)

    assert ids(one, "runs") == {failed["id"], retried["id"], open_run["id"], behind["id"]}
    assert ids(one, "jobs") == {api.reread(open_run).step("job")["detail"]["jobId"]}
    assert (ids(one, "firings"), ids(one, "deliveries")) == ({firing["id"]}, set())
    old = "created_at < now() - interval '30 days'"
    assert ids(one, f"events WHERE {old}") == {early["id"]}
    assert not ids(one, f"system_messages WHERE {old}")
    owners = {str(row[0]) for row in one.sql("SELECT execution_id FROM payloads")}
    items = one.sql("SELECT status, definition_id FROM backlog_items ORDER BY seq")
    assert [each["status"] for each in items] == ["DONE", "DONE", "WAITING"]
    assert owners - ids(one, "runs") - ids(one, "jobs") - ids(one, "events") == {str(items[0][1])}
    assert one.sql("SELECT count(*) FROM audit_log")[0][0] > audited
    assert api.reread(retried).output("a") == [{"from": "a"}]
    api.publish("CUSTOM_FIRST")
    assert api.finish(open_run).output("second")[0]["message"] == "early"

    keep(one, auditDays=30)
    until(lambda: not one.sql("SELECT FROM audit_log WHERE at < now() - interval '30 days'"))
    assert one.sql("SELECT FROM audit_log")
