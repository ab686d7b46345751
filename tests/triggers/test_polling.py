from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.hooks import Hook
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

    def make(trigger):
        hooks.append(Hook(api, trigger))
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
    receiver.routes["/"] = source.answer
    assert (sorted(ids_after_a_whole_poll(hook)), hook.state["error"]) == ([0, 1, 2], None)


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
