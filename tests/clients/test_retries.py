"""The client behind a front that fails as proxies do. Behind the front is the real API."""

import io
import socket

import pytest

from stepwell import client as stepwell
from stepwell.client import wire
from tests.support.api import unique
from tests.support.receiver import Reply
from tests.support.steps import set_


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []

    async def note(_wire, seconds):
        taken.append(seconds)

    for kind in (wire.Blocking, wire.Awaiting):
        monkeypatch.setattr(kind, "sleep", note)
    return taken


@pytest.fixture
def front(api, receiver):
    def route(path, *failures):
        """Each request is passed on, and the first answers are then replaced by the failures."""
        left = list(failures)

        def forward(request):
            headers = {k: v for k, v in request.headers.items() if k.lower() != "host"}
            answer = api.http.request(
                request.method, request.target, content=request.body, headers=headers
            )
            return left.pop(0) if left else Reply(answer.content, answer.status_code)

        receiver.routes[path] = forward

    return route


def throttled(seconds):
    problem = {"status": 429, "code": "throttled", "detail": "Slow down.", "errors": []}
    headers = {"Content-Type": "application/problem+json", "Retry-After": seconds}
    return Reply(problem, 429, headers)


def test_a_start_whose_answers_are_lost_makes_one_run(connect, api, receiver, front, pauses):
    name = api.automation(set_("a"))
    cut_short = Reply(headers={"Content-Length": 99, "Connection": "close"})
    front(f"/v1/automations/{name}/runs", Reply(status=502), cut_short)
    run = connect(receiver.url, api.key).runs.start(name)
    assert ([each["id"] for each in api.runs_of(name)], len(pauses)) == ([run.id], 2)


def test_an_upload_is_sent_again_from_its_start(connect, api, receiver, front):
    front("/v1/storage", Reply(status=504))
    entry = connect(receiver.url, api.key).storage.upload(unique("file"), io.BytesIO(b"whole"))
    assert (entry.version, [each.body for each in receiver.requests]) == (1, [b"whole"] * 2)


def test_a_write_with_no_key_is_not_repeated(connect, receiver):
    receiver.routes["/v1/databases/orders/rows"] = Reply(status=502)
    with pytest.raises(stepwell.Unreachable, match="answered 502"):
        connect(receiver.url, "key").rows.insert("orders", [{"n": 1}])
    assert len(receiver.requests) == 1


def test_a_download_that_has_begun_is_not_written_twice(connect, receiver):
    reply = Reply(b"half", headers={"Content-Length": 8, "Connection": "close"})
    receiver.routes["/v1/projects/p/files/a"] = reply
    with pytest.raises(stepwell.Unreachable):
        connect(receiver.url, "key").files.download("p", "a", file := io.BytesIO())
    assert file.getvalue() == b"half"


def test_retry_after_is_honoured_unless_it_is_long(connect, receiver, pauses):
    replies = [throttled(7), throttled(3), throttled(900)]
    receiver.routes["/v1/databases/orders/rows"] = lambda _: replies.pop(0)
    with pytest.raises(stepwell.Throttled, match="Slow down") as raised:
        connect(receiver.url, "key").rows.insert("orders", [{"n": 1}])
    assert (pauses, raised.value.retry_after) == ([7, 3], 900)


def test_a_keys_real_rate_limit_says_how_long_to_wait(connect, api, pauses):
    key = api.ok("POST", f"/v1/accounts/{api.account().name}/keys", {"rateLimit": 1})["key"]
    client = connect(api.url, key, retries=1)
    client.request("GET", "/v1/me")
    with pytest.raises(stepwell.Throttled, match="1 request a minute"):
        client.request("GET", "/v1/me")
    assert pauses == [60]


def test_it_gives_up_on_a_server_that_is_down(connect, pauses):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(stepwell.Unreachable, match=f"Cannot reach Stepwell at {url}"):
            connect(url, "key", retries=3).rows.insert("orders", [])
    assert len(pauses) == 3


@pytest.mark.parametrize(
    ("url", "key", "words"),
    [
        ("stepwell.example.com", "key", "is not an address"),
        ("http://127.0.0.1", "“key”", "Copy it"),
    ],
)
def test_a_mistyped_setting_is_named(url, key, words):
    with pytest.raises(stepwell.SetupError, match=words):
        stepwell.Stepwell(url, key)
