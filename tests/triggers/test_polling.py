from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.api import unique
from tests.support.hooks import Hook
from tests.support.incidents import open_incident
from tests.support.receiver import Reply
from tests.support.steps import where
from tests.support.waiting import until


class Source:
    """Lists what changed since a time, two to a page."""

    def __init__(self, receiver):
        self.receiver, self.items = receiver, []
        receiver.routes["/"] = self.answer

    def add(self, id_, time, **fields):
        self.items.append({"id": id_, "at": f"2020-05-01T{time}:00Z", **fields})

    def answer(self, request):
        query = {key: values[0] for key, values in parse_qs(urlsplit(request.target).query).items()}
        rows = [each for each in self.items if each["at"] >= query.get("since", "")]
        start = int(query.get("page", 0))
        return Reply(
            {"rows": rows[start : start + 2], "next": start + 2 if rows[start + 2 :] else None}
        )

    def trigger(self, **fields):
        request = {"url": self.receiver.url, "query": {"since": "{{cursor}}", "page": "{{page}}"}}
        poll = {
            "request": request,
            "every": 1,
            "items": "body.rows",
            "cursor": "item.at",
            "nextPage": "body.next",
        }
        return {
            "mode": "app",
            "provider": "polling",
            "poll": poll | fields.pop("poll", {}),
            **fields,
        }


@pytest.fixture
def source(receiver):
    return Source(receiver)


@pytest.fixture
def polling(api):
    hooks = []

    def make(trigger, **fields):
        hooks.append(Hook(api, trigger, **fields))
        until(lambda: hooks[-1].state["polledAt"] or hooks[-1].state["error"])
        return hooks[-1]

    yield make
    for hook in hooks:
        api.ok("DELETE", hook.path)


def ids_after_a_whole_poll(hook):
    for _ in range(2):
        last = hook.state["polledAt"]
        until(lambda: hook.state["polledAt"] != last)  # noqa: B023
    return [item["id"] for item in hook.inputs()]


def test_an_item_that_shows_up_late_runs_too_and_each_runs_once(source, polling):
    source.add("old", "16:00")
    hook = polling(source.trigger())
    source.add("b", "17:14")
    until(lambda: hook.state["cursor"] == "2020-05-01T17:14:00Z")
    source.add("a", "17:10")
    assert ids_after_a_whole_poll(hook) == ["b", "a"]
    assert "since=2020-05-01T16%3A59%3A00Z" in source.receiver.requests[-1].target


def test_an_item_that_arrives_before_an_edit_is_picked_up(api, source, polling):
    hook = polling(source.trigger(poll={"every": 3600}))
    source.add("a", "17:00")
    hook.edit(source.trigger(filter=where("item.id", "exists")))
    assert ids_after_a_whole_poll(hook) == ["a"]


def test_existing_items_run_if_asked_across_pages_and_through_the_filter(source, polling):
    for n in range(5):
        source.add(n, f"17:0{n}", keep=n != 3)
    hook = polling(source.trigger(poll={"existing": "run"}, filter=where("item.keep", "eq", True)))
    assert ids_after_a_whole_poll(hook) == [0, 1, 2, 4]
    assert [each["stage"] for each in hook.dropped()] == ["filter"]


def test_a_failure_partway_is_shown_and_moves_no_cursor(receiver, source, polling):
    hook = polling(source.trigger(poll={"lookback": 0}))
    receiver.routes["/"] = lambda request: (
        Reply(status=500) if "page=" in request.target else source.answer(request)
    )
    source.items = [{"id": n, "at": f"2020-05-01T17:0{9 - n}:00Z"} for n in range(3)]
    assert "answered 500" in until(lambda: hook.state["error"])
    assert "answered 500" in open_incident(hook.api, hook.name, "poll")["error"]["message"]
    receiver.routes["/"] = source.answer
    assert (sorted(ids_after_a_whole_poll(hook)), hook.state["error"]) == ([0, 1, 2], None)
    assert hook.open_incidents() == []


def test_what_the_first_poll_skips_is_logged_and_a_reset_forgets_it(api, source, polling):
    source.add("old", "16:00")
    hook = polling(source.trigger())
    assert "old was there at the first poll" in hook.dropped()[0]["reason"]
    hook.edit(source.trigger(poll={"existing": "run"}))
    assert ids_after_a_whole_poll(hook) == []
    api.ok("POST", f"{hook.path}/hook/reset")
    assert ids_after_a_whole_poll(hook) == ["old"]


def test_a_token_that_the_source_repeats_is_masked(api, source, polling):
    source.add("a", "17:00", link="?access_token=hunter2")
    hook = polling(source.trigger(token=api.secret("hunter2"), poll={"existing": "run"}))
    assert [item["link"] for item in hook.inputs()] == ["?access_token=***"]


def test_a_cursor_that_cannot_be_ordered_is_reported(source, polling):
    source.add("a", "17:00")
    hook = polling(source.trigger(poll={"cursor": "item.id"}))
    assert hook.state["error"] == "item.id is not a time or a number in any item."
    source.add("b", "17:01")
    assert ids_after_a_whole_poll(hook) == ["b"]


def plain(receiver, **poll):
    """A trigger with no cursor, whose source lists its items under `rows`."""
    poll = {"request": {"url": receiver.url}, "every": 1, "items": "body.rows", **poll}
    return {"mode": "app", "provider": "polling", "poll": poll}


def rows(*ids, **reply):
    return Reply({"rows": [{"id": each} for each in ids]}, **reply)


def test_an_item_that_cannot_start_is_held_and_blocks_no_other(api, receiver, polling):
    items = [{"id": n, "team": None if n == 1 else "a"} for n in range(10)]
    receiver.routes["/"] = Reply({"rows": items})
    trigger = plain(receiver, existing="run")
    hook = polling(trigger, concurrency={"key": "{{trigger.team}}", "limit": 10})
    assert ids_after_a_whole_poll(hook) == [0, *range(2, 10)]
    [drop] = hook.dropped()
    assert (drop["stage"], drop["status"], "team" in drop["reason"]) == ("start", "HELD", True)
    assert (hook.replay(), hook.open_incidents()) == (["HELD"], ["held"])
    hook.edit(trigger)
    assert (hook.replay(), hook.replay(), hook.open_incidents()) == (["REPLAYED"], [], [])
    assert ids_after_a_whole_poll(hook)[9:] == [1]


def test_what_a_late_first_poll_finds_is_held_until_an_operator_acts(api, receiver, polling):
    receiver.routes["/"] = Reply(status=503)
    hook = polling(plain(receiver))
    receiver.routes["/"] = rows(*range(150))
    assert ids_after_a_whole_poll(hook) == []
    assert hook.open_incidents() == ["held"]
    assert "150 items" in open_incident(api, hook.name, "held")["error"]["message"]
    assert [each["status"] for each in hook.dropped()] == ["HELD"] * 150
    assert (hook.replay(limit=2), hook.open_incidents()) == (["REPLAYED"] * 2, ["held"])
    assert len(api.ok("POST", f"{hook.path}/hook/dropped/discard")["items"]) == 148
    assert (hook.replay(), hook.open_incidents()) == ([], [])
    assert ids_after_a_whole_poll(hook) == [0, 1]


def test_what_a_first_poll_skipped_runs_once_even_after_a_reset(stack, api, receiver, polling):
    receiver.routes["/"] = Reply({"rows": [{"id": 1, "link": (token := unique("token"))}]})
    hook = polling(plain(receiver) | {"token": api.secret(token)})
    api.ok("POST", f"{hook.path}/hook/reset")
    until(lambda: len(hook.dropped()) == 2)
    assert (hook.replay(), hook.open_incidents()) == (["REPLAYED"], [])
    assert (hook.inputs(), stack.places_holding(token)) == ([{"id": 1, "link": "***"}], [])


def test_an_item_with_no_id_is_listed_once_and_runs_once_when_the_path_is_mended(receiver, polling):
    receiver.routes["/"] = Reply({"rows": [{"number": 7}]})
    hook = polling(plain(receiver, existing="run"))
    assert ids_after_a_whole_poll(hook) == []
    assert hook.replay() == ["HELD"]
    hook.edit(plain(receiver, id="item.number"))
    until(hook.inputs)
    assert (hook.replay(), hook.inputs()) == (["DUPLICATE"], [{"number": 7}])


@pytest.mark.parametrize(
    "body",
    [
        {"resultSizeEstimate": 0},
        {},
        {"status": "OK", "next": "c2Vl", "at": "2026-01-01 10:00:00", "errors": []},
        {"ok": True, "message": "Nothing new"},
    ],
)
def test_a_list_that_is_left_out_is_empty(receiver, polling, body):
    receiver.routes["/"] = Reply(body)
    hook = polling(plain(receiver))
    assert hook.state["error"] is None
    receiver.routes["/"] = rows("first")
    assert ids_after_a_whole_poll(hook) == ["first"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply({"tickets": [{"id": 1}]}), 'Did you mean "items: body.tickets"?'),
        (Reply({"ok": False, "error": "invalid_auth"}), "invalid_auth"),
        (Reply({"message": "Unauthorized"}), "Unauthorized"),
        (Reply({"ok": False}), "false"),
        (Reply({"meta": {"code": 401}}), "401"),
        (Reply([{"note": "Session expired"}]), "Session expired"),
        (Reply(b"Back soon", headers={"Content-Type": "text/html"}), "Back soon"),
        (Reply({"rows": [{"key": 1}, {"key": 2}]}), "No item has item.id"),
    ],
)
def test_a_wrong_path_or_a_refusal_is_not_taken_for_an_empty_list(
    receiver, polling, reply, expected
):
    receiver.routes["/"] = reply
    state = polling(plain(receiver)).state
    assert (expected in state["error"], state["polledAt"]) == (True, None)


def test_a_link_header_is_followed_to_its_next_page(receiver, polling):
    links = {
        "1": f'<{receiver.url}/?p=3>; rel="last", <{receiver.url}/?p=2>; rel="next"',
        "2": '<?p=3>; rel="next"',
        "3": f'<{receiver.url}/?p=2>; rel="prev"',
    }
    receiver.routes["/"] = lambda request: rows(
        page := request.query.get("p", "1"), headers={"Link": links[page]}
    )
    hook = polling(plain(receiver, nextPage="headers.link", existing="run", every=3600))
    assert ([each["id"] for each in hook.inputs()], hook.state["error"]) == (["1", "2", "3"], None)
    assert len(receiver.requests) == 3


@pytest.mark.parametrize("onward", [lambda n: "same", lambda n: "/", lambda n: n])
def test_a_next_page_that_repeats_itself_is_reported_at_once(receiver, polling, onward):
    receiver.routes["/"] = lambda _: Reply(
        {"rows": [{"id": 1}], "next": onward(len(receiver.requests))}
    )
    hook = polling(plain(receiver, nextPage="body.next", existing="run", every=3600))
    assert "leads back" in hook.state["error"]
    assert (len(receiver.requests), hook.inputs()) == (2, [{"id": 1}])


def test_a_poll_that_cannot_begin_is_an_incident_until_it_can(api, receiver, polling):
    receiver.routes["/"] = rows()
    provider, owner = unique("desk"), api.account(roles=["AUTOMATION_ADMIN"])
    api.apply({"kind": "Provider", "name": provider, "poll": plain(receiver)["poll"]})
    hook = polling({"mode": "app", "provider": provider}, owner=owner.name)
    api.ok("DELETE", f"/v1/providers/{provider}")
    assert open_incident(api, hook.name, "poll")["error"]["code"] == "no_provider"
    api.ok("POST", f"/v1/providers/{provider}/restore")
    until(lambda: not hook.open_incidents())
    api.apply({"kind": "User", "name": owner.name, "disabled": True})
    assert "is disabled" in open_incident(api, hook.name, "poll")["error"]["message"]


def test_a_kept_item_is_not_run_again_under_another_id(receiver, polling):
    receiver.routes["/"] = Reply({"rows": [{"id": 1, "number": 7}]})
    hook = polling(plain(receiver))
    hook.edit(plain(receiver, id="item.number"))
    until(hook.inputs)
    assert (hook.replay(), len(hook.inputs())) == (["DUPLICATE"], 1)


def test_a_poll_by_post_begins_with_no_cursor(source, polling):
    trigger = source.trigger(poll={"existing": "run"})
    trigger["poll"]["request"]["method"] = "POST"
    source.add("a", "17:00")
    assert [each["id"] for each in polling(trigger).inputs()] == ["a"]
