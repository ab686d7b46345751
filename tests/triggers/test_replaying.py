"""Deliveries that made no run: what is kept of them, and running them later."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import asyncpg
import httpx

from stepwell.resources.drops.store import BOUNDS, Shelf
from tests.support.api import unique
from tests.support.hooks import SignedHook
from tests.support.incidents import an_incident, incidents_of, open_incident
from tests.support.steps import where

NEVER = {"filter": where("item.never", "exists")}


def batching(api, **provider):
    """The trigger keys for a provider whose deliveries are lists."""
    signature = {"header": "X-Hub-Signature-256", "prefix": "sha256="}
    api.apply(
        {"kind": "Provider", "name": (name := unique("shop")), "signature": signature, **provider}
    )
    return {"provider": name}


def statuses(hook):
    return [each["status"] for each in hook.dropped()]


def test_what_a_wrong_secret_dropped_runs_once_it_is_mended_and_a_forgery_never(stack, api):
    hook, text = SignedHook(api, secret="a wrong secret"), unique("private")
    assert hook.deliver({"text": text}, "first").status_code == 200
    hook.deliver({"forged": True}, secret="a guess")
    assert (hook.replay(), hook.inputs(), stack.places_holding(text)) == (["KEPT"] * 2, [], [])
    hook.set_secret()
    assert (hook.replay(), hook.replay()) == (["REPLAYED", "KEPT"], ["KEPT"])
    assert hook.deliver({"text": text}, "first").json() == {"runs": []}
    [run] = api.runs_of(hook.name)
    assert (run["input"], hook.dropped()[0]["runIds"]) == ({"text": text}, [run["id"]])


def test_a_replay_after_the_providers_own_redelivery_makes_no_second_run(api):
    hook = SignedHook(api, {"events": "issues.*"})
    hook.deliver({"n": 1}, "first")
    hook.edit(hook.trigger)
    hook.deliver({"n": 1}, "first")
    assert (hook.replay(), hook.inputs()) == (["DUPLICATE"], [{"n": 1}])


def test_requests_at_once_run_a_drop_once_even_if_it_has_no_id(api):
    trigger = batching(api)
    hook = SignedHook(api, trigger | NEVER)
    hook.deliver({"n": 1})
    hook.edit(hook.trigger | trigger)
    path = f"{hook.path}/hook/dropped/{hook.dropped()[0]['id']}/replay"
    with ThreadPoolExecutor(6) as pool:
        codes = sorted(pool.map(lambda _: api.send("POST", path).status_code, range(6)))
    assert (codes, hook.inputs()) == ([200] + [409] * 5, [{"n": 1}])


def test_a_filtered_delivery_does_not_run_once_its_secret_has_been_replaced(api):
    hook = SignedHook(api, NEVER)
    hook.deliver({"n": 1})
    hook.edit(hook.trigger)
    hook.set_secret("its successor")
    assert (hook.replay(), hook.inputs()) == (["KEPT"], [])


def test_a_batch_is_replayed_item_by_item_and_a_bad_item_blocks_none(stack, api):
    trigger = batching(api, id="item.id")
    small = {"filter": where("item.id", "lt", 3)}
    hook = SignedHook(
        api, trigger | small, "a wrong secret", concurrency={"key": "{{trigger.team}}"}
    )
    items = [{"id": 0, "team": "a"}, {"id": 1}, {"id": 2, "team": "b"}, {"id": 3, "team": "c"}]
    hook.deliver(items)
    hook.set_secret()
    assert (hook.replay(), hook.inputs()) == (["REPLAYED"], [items[0], items[2]])
    assert (statuses(hook), hook.open_incidents()) == (["REPLAYED", "HELD", "KEPT"], ["held"])
    hook.edit(hook.trigger | trigger)
    assert (hook.replay(stage="filter"), hook.open_incidents()) == (["REPLAYED"], ["held"])
    assert (hook.replay(), hook.open_incidents()) == (["REPLAYED"], [])
    assert [each["id"] for each in hook.inputs()] == [0, 2, 3, 1]
    id_ = api.get(hook.path)["id"]
    assert stack.sql("SELECT FROM kept_arrivals WHERE definition_id = $1", id_) == []


def test_an_item_of_a_live_batch_that_cannot_start_or_be_filtered_is_held(api):
    strict = {"filter": where("item.n", "gt", 0) | {"strict": True}}
    hook = SignedHook(api, batching(api) | strict, concurrency={"key": "{{trigger.team}}"})
    answer = hook.deliver([{"n": 1}, {"n": "two", "team": "a"}, {"n": 3, "team": "a"}])
    assert (len(answer.json()["runs"]), hook.open_incidents()) == (1, ["held"])
    assert [(each["stage"], each["status"]) for each in hook.dropped()] == [
        ("start", "HELD"),
        ("filter", "HELD"),
    ]


def test_a_mended_path_to_the_items_gives_every_one_of_them(api):
    trigger = batching(api)
    hook = SignedHook(api, trigger | {"filter": where("item.n", "exists")})
    hook.deliver({"events": [{"n": 1}, {"n": 2}]})
    path = f"/v1/providers/{trigger['provider']}"
    api.ok("PUT", path, api.get(path) | {"items": "body.events"})
    assert (hook.replay(), hook.inputs()) == (["REPLAYED"], [{"n": 1}, {"n": 2}])


def test_a_missing_secret_is_503_and_an_incident_and_the_delivery_is_kept(api):
    hook = SignedHook(api)
    api.ok("DELETE", f"/v1/secrets/{hook.secret}")
    answer = hook.deliver({"n": 1})
    assert (answer.status_code, hook.secret in answer.text) == (503, False)
    hook.deliver({"forged": True}, secret="a guess")
    assert sorted(hook.open_incidents()) == ["held", "signing_secret"]
    assert hook.replay() == ["HELD", "HELD"]
    hook.set_secret()
    hook.deliver({"n": 2})
    assert (hook.open_incidents(), hook.replay()) == (["held"], ["REPLAYED", "KEPT"])
    assert (hook.open_incidents(), hook.inputs()) == ([], [{"n": 2}, {"n": 1}])


def test_signatures_that_keep_failing_are_reported_once_a_day_or_again_after_a_good_delivery(api):
    hook = SignedHook(api)
    for secret in ("wrong", "wrong", "the right secret", "wrong", "wrong"):
        hook.deliver({}, secret=secret)
    hook.post({}, content=b"unsigned")
    assert hook.open_incidents() == []
    hook.deliver({}, secret="wrong")
    assert hook.open_incidents() == ["signature"]
    api.ok("POST", f"{hook.path}/hook/dropped/discard")
    for _ in range(4):
        hook.deliver({}, secret="wrong")
    assert (hook.open_incidents(), len(incidents_of(api, hook.name))) == ([], 1)
    for secret in ("the right secret", "wrong", "wrong", "wrong"):
        hook.deliver({}, secret=secret)
    assert hook.open_incidents() == ["signature"]


def test_a_filter_on_a_field_that_no_item_has_is_an_incident_until_it_is_mended(api):
    def wanting(field):
        return {"filter": {"and": [where("item.kind", "eq", "ticket"), where(field, "eq", "high")]}}

    hook = SignedHook(api, wanting("item.priorty"))
    for kind in ("ticket", "note", "note", "ticket"):
        hook.deliver({"kind": kind, "priority": "high"})
    assert hook.open_incidents() == []
    hook.deliver({"kind": "ticket", "priority": "high"})
    assert "item.priorty" in open_incident(api, hook.name, "filter")["error"]["message"]
    hook.edit(hook.trigger | wanting("item.priority"))
    assert (hook.replay().count("REPLAYED"), hook.open_incidents()) == (3, [])


def test_a_field_that_only_some_items_have_or_that_is_guarded_is_no_incident(api):
    high = where("item.priority", "eq", "high")
    some = SignedHook(api, {"filter": high})
    guarded = SignedHook(api, {"filter": {"and": [where("item.priority", "exists"), high]}})
    some.deliver({"priority": "low"})
    for hook in (some, guarded) * 3:
        hook.deliver({})
    assert some.open_incidents() == guarded.open_incidents() == []


def test_the_incident_about_held_items_says_how_many_are_left(api):
    hook = SignedHook(api, concurrency={"key": "{{trigger.team}}"})
    for _ in range(3):
        hook.deliver({})
    assert open_incident(api, hook.name, "held")["error"]["message"].startswith("3 items are held")
    for drop in hook.dropped()[:2]:
        api.ok("POST", f"{hook.path}/hook/dropped/{drop['id']}/discard")
    incident = open_incident(api, hook.name, "held")
    assert incident["error"]["message"].startswith("1 item is held")
    assert incident["ending"] == "When the last held item is replayed or discarded"


def test_a_drop_shows_its_providers_id_but_of_a_strangers_only_a_plain_one(api):
    hook = SignedHook(api, NEVER)
    hook.deliver({}, "a genuine id")
    hook.deliver({}, "plain-7", secret="wrong")
    hook.deliver({}, "visit evil.example now", secret="wrong")
    assert [each["providerId"] for each in hook.dropped()] == ["a genuine id", "plain-7", None]
    batch = SignedHook(api, batching(api, id="item.id") | NEVER)
    batch.deliver([{"id": 1}, {"id": 2}])
    assert [each["providerId"] for each in batch.dropped()] == ["1", "2"]


def test_a_replay_that_only_moves_a_delivery_on_to_the_filter_says_so_and_fails(stack, api):
    hook = SignedHook(api, NEVER, secret="a wrong secret")
    hook.deliver({}, "first")
    hook.set_secret()
    replayed = stack.cli("hook", "replay", hook.name, "--all")
    assert replayed.returncode == 1
    assert 'No run. It left 1 new drop, at the stage "filter"' in replayed.stdout
    assert [(each["providerId"], each["stage"], each["status"]) for each in hook.dropped()] == [
        ("first", "filter", "REPLAYED"),
        ("first", "filter", "KEPT"),
    ]


def test_drops_that_come_together_share_commits_and_each_keeps_its_own_delivery(stack, api):
    hook, numbers = SignedHook(api, {"filter": where("item.n", "lt", 0)}), range(24)
    hook.deliver({"n": 24})
    id_, shelf = api.get(hook.path)["id"], "definition_id = $1 AND shelf = 'unwanted'"
    # The shelf has room for just those that follow.
    room = BOUNDS[Shelf.UNWANTED].entries - len(numbers)
    stack.sql(f"UPDATE drop_shelves SET entries = entries + $2 WHERE {shelf}", id_, room)
    url = httpx.URL(hook.url)

    def send(headers, content):
        (connection := HTTPConnection(url.host, url.port)).request(
            "POST", url.path, content, headers
        )
        return connection

    def answer(connection):
        with closing(connection):
            return connection.getresponse().status

    hook.post = send
    with asyncio.Runner() as loop:
        holder = loop.run(asyncpg.connect(stack.server_env["STEPWELL_DATABASE_URL"]))
        loop.run(holder.execute("BEGIN"))
        loop.run(holder.execute(f"SELECT FROM drop_shelves WHERE {shelf} FOR UPDATE", id_))
        waiting = [hook.deliver({"n": n}) for n in numbers]
        answer(hook.deliver({}, secret="wrong"))  # It comes after them, and takes another shelf.
        loop.run(holder.close())
    assert set(map(answer, waiting)) == {200}
    commits = stack.sql(f"SELECT DISTINCT xmin::text FROM dropped_deliveries WHERE {shelf}", id_)
    assert len(commits) < len(numbers)
    hook.edit(hook.trigger | {"filter": where("item.n", "gte", 0)})
    assert hook.replay(stage="filter") == ["REPLAYED"] * len(numbers)
    assert sorted(each["n"] for each in hook.inputs()) == list(numbers)


def test_junk_pushes_out_only_its_own_sort(stack, api):
    hook = SignedHook(api, NEVER)
    hook.deliver({"n": 1})
    hook.deliver({}, secret="wrong")
    with httpx.Client(trust_env=False) as stranger:
        for _ in range(BOUNDS[Shelf.JUNK].entries + 5):
            stranger.post(hook.url, content=b"junk")
    assert statuses(hook) == ["KEPT", "KEPT"] + ["NOT_KEPT"] * BOUNDS[Shelf.JUNK].entries

    def flood(column, amount):
        """Move the shelf's count on, as if so many forgeries had come, and send one more."""
        stack.sql(
            f"UPDATE drop_shelves SET {column} = {column} + $2 "
            "WHERE definition_id = $1 AND shelf = 'unverified'",
            api.get(hook.path)["id"],
            amount,
        )
        hook.deliver({}, secret="wrong")
        return [each["status"] for each in hook.dropped() if "not match. Is" in each["reason"]]

    assert flood("bytes", BOUNDS[Shelf.UNVERIFIED].bytes) == ["NOT_KEPT", "KEPT"]
    assert flood("entries", BOUNDS[Shelf.UNVERIFIED].entries - 2) == ["KEPT", "KEPT"]
    hook.edit(hook.trigger)
    assert (hook.replay(stage="filter"), hook.inputs()) == (["REPLAYED"], [{"n": 1}])


def test_replaying_takes_the_right_to_run_and_discarding_the_right_to_edit(api):
    hook = SignedHook(api, NEVER)
    hook.deliver({})
    dropped = f"{hook.path}/hook/dropped"
    reader = api.account(roles=["AUTOMATION_READ"])
    runner = api.account(grants=[f"automation:{hook.name}:run"])
    one = f"{dropped}/{reader.get(dropped)['items'][0]['id']}"
    for path in (dropped, one):
        assert reader.send("POST", f"{path}/replay").status_code == 403
        assert runner.send("POST", f"{path}/discard").status_code == 403
        assert runner.send("POST", f"{path}/replay").status_code == 200
    other = SignedHook(api)
    assert api.send("POST", f"{one}/replay".replace(hook.name, other.name)).status_code == 404


def test_the_command_line_lists_replays_and_discards(stack, api):
    hook = SignedHook(api, NEVER)
    for n in range(3):
        hook.deliver({"n": n})
    last, _, first = json.loads(stack.cli("hook", "dropped", hook.name, "--json").stdout)
    assert stack.cli("hook", "replay", hook.name, first["id"]).returncode == 1
    assert "DISCARDED" in stack.cli("hook", "discard", hook.name, last["id"]).stdout
    hook.edit(hook.trigger)
    assert stack.cli("hook", "replay", hook.name).returncode == 2
    assert stack.cli("hook", "replay", hook.name, "--all").stdout.count("REPLAYED") == 2
    assert hook.inputs() == [{"n": 0}, {"n": 1}]


def test_an_edit_or_a_deletion_resolves_the_incidents_that_need_no_operator(api):
    for end in (lambda it: it.edit({"mode": "manual"}), lambda it: api.ok("DELETE", it.path)):
        hook = SignedHook(api, concurrency={"key": "{{trigger.team}}"})
        hook.deliver({})
        api.ok("DELETE", f"/v1/secrets/{hook.secret}")
        hook.deliver({})
        assert sorted(hook.open_incidents()) == ["held", "signing_secret"]
        end(hook)
        assert hook.open_incidents() == ["held"]
    schedule = an_incident(api)["name"]
    api.ok("DELETE", f"/v1/schedules/{schedule}")
    assert incidents_of(api, schedule, open=True) == []
