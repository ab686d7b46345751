"""A start that is repeated after a purge does not happen again."""

import asyncio
from types import SimpleNamespace

from stepwell.db.database import Database
from stepwell.resources.drops.store import LIFETIME as KEPT_FOR
from stepwell.resources.retention.service import forget_expired
from stepwell.resources.tombstones.store import LIFETIME as REMEMBERED_FOR
from tests.support.api import unique
from tests.support.hooks import Hook, SignedHook
from tests.support.steps import code, main, set_, where
from tests.support.waiting import until

KEY = {"Idempotency-Key": "first"}
NEVER_DUE = {"kind": "Schedule", "cron": "0 0 29 2 *"}


def purge(stack, table, *records):
    """Purge these records and no others, by making them very old."""
    ids, name = [each["id"] for each in records], unique("purge")
    time = "created_at" if table == "firings" else "finished_at"
    stack.sql(f"UPDATE {table} SET {time} = now() - interval '20 years' WHERE id = ANY($1)", ids)
    target = {"operation": {"purgeHistory": {"olderThan": 19 * 365 * 86400}}}
    stack.api.apply(NEVER_DUE | {"name": name, "target": target})
    stack.api.ok("POST", f"/v1/schedules/{name}/trigger")
    until(lambda: not stack.sql(f"SELECT FROM {table} WHERE id = ANY($1)", ids))


def test_a_redelivery_or_a_replay_after_a_purge_makes_no_run(stack, api):
    hook = SignedHook(api, secret="a wrong secret")
    hook.deliver({"n": 1}, "first")
    hook.set_secret()
    hook.deliver({"n": 1}, "first")
    purge(stack, "runs", *api.runs_of(hook.name))
    assert hook.deliver({"n": 1, "attempt": 2}, "first").json() == {"runs": []}
    assert (hook.replay(), hook.inputs()) == (["DUPLICATE"], [])
    assert hook.dropped()[-1]["stage"] == "duplicate"


def test_a_webhook_triggers_key_still_gives_the_first_run(stack, api):
    hook = Hook(api, {"mode": "webhook"})
    headers = KEY | {"X-Stepwell-Key": hook.key}
    first = hook.post(headers, json={}, params={"wait": 60}).json()
    purge(stack, "runs", first)
    again = hook.post(headers, json={}, params={"wait": 60})
    assert (again.status_code, again.json(), hook.inputs()) == (200, first, [])
    assert hook.post(headers, json={"other": 1}).status_code == 409


def test_the_apis_key_is_refused_with_the_id_of_what_it_started(stack, api, receiver):
    key = {"Idempotency-Key": unique("key")}
    for table, path, body, query in (
        ("runs", f"/v1/automations/{api.automation(set_('a'))}/runs", {}, {"wait": 60}),
        ("jobs", f"/v1/job-templates/{api.template(main('pass'))}/jobs", {}, {"wait": 60}),
        ("deliveries", "/v1/webhooks", {"url": receiver.url}, {"wait": 60}),
        ("events", "/v1/events", {"type": "CUSTOM_NOBODY_LISTENS"}, {}),
    ):
        first = api.ok("POST", path, body, key, **query)
        purge(stack, table, first)
        again = api.send("POST", path, body, key, **query)
        assert (again.status_code, first["id"] in again.text) == (409, True)
    assert len(receiver.requests) == 1


def test_code_that_repeats_its_key_gets_the_first_id(stack, api):
    source = (
        f"return {{'id': api.publish_event('CUSTOM_ONCE', 1, idempotency_key='{unique('k')}')}}"
    )
    owner = api.account(grants=["event-type:CUSTOM_ONCE:write"])
    name = api.automation(code("once", source), owner=owner.name)
    [first] = api.start(name, wait=60).output("once")
    purge(stack, "events", first)
    assert api.start(name, wait=60).output("once") == [first]


def test_a_time_or_a_key_that_fired_does_not_fire_again(stack, api):
    flow, name = api.automation(set_("a")), unique("leap")
    api.apply(NEVER_DUE | {"name": name, "target": {"automation": flow}})
    span = {"start": "2020-01-01T00:00:00Z", "end": "2020-12-31T00:00:00Z"}

    def fire():
        [backfilled] = api.ok("POST", f"/v1/schedules/{name}/backfill", span)["items"]
        return [backfilled, api.ok("POST", f"/v1/schedules/{name}/trigger", None, KEY)]

    firings = fire()
    assert len(api.runs_of(flow)) == 2
    purge(stack, "firings", *firings)
    assert [each["status"] for each in fire() + fire()] == ["SKIPPED"] * 4
    assert len(api.runs_of(flow)) == 2


def test_tombstones_and_kept_deliveries_go_when_their_time_is_up(stack, api):
    hook = SignedHook(api, {"filter": where("item.n", "eq", 1)})
    for n in (1, 2):
        hook.deliver({"n": n}, f"delivery-{n}")
    [run] = api.runs_of(hook.name)
    purge(stack, "runs", run)
    stack.sql(
        "UPDATE tombstones SET purged_at = purged_at - $2::interval WHERE started_id = $1",
        run["id"],
        REMEMBERED_FOR,
    )
    stack.sql(
        "UPDATE kept_arrivals SET arrived_at = arrived_at - $2::interval WHERE definition_id = $1",
        api.get(hook.path)["id"],
        KEPT_FOR,
    )
    hook.deliver({"n": 3})

    async def forget():
        async with Database.open(stack.server_env["STEPWELL_DATABASE_URL"]) as database:
            await forget_expired(SimpleNamespace(db=database))

    asyncio.run(forget())
    assert [each["status"] for each in hook.dropped()] == ["NOT_KEPT", "KEPT"]
    assert len(hook.deliver({"n": 1}, "delivery-1").json()["runs"]) == 1
