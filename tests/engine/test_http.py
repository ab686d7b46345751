import gzip
import socket

import pytest

from tests.support.receiver import Receiver, Reply
from tests.support.steps import code, http


def test_a_request_is_built_from_variables_and_the_answer_is_an_item(api, receiver):
    receiver.routes["/repos/a/b%20c/issues"] = Reply({"ok": True}, 201, {"X-Rate": "9"})
    step = http(
        "call",
        receiver.url + "/repos/{{trigger.repo}}/issues?q={{trigger.q}}",
        method="{{trigger.method}}",
        query={"tag": ["x", "y"], "none": None},
        headers={"X-Count": "{{trigger.n}}"},
        body={"n": "{{trigger.n}}", "gone": "{{trigger.typo}}"},
    )
    run = api.run(step, input={"repo": "a/b c", "q": "1&admin=1", "n": 7, "method": "put"})
    [request], [answer] = receiver.requests, run.output("call")
    assert (request.method, request.target) == (
        "PUT",
        "/repos/a/b%20c/issues?q=1%26admin%3D1&tag=x&tag=y",
    )
    assert (request.json, request.headers["X-Count"]) == ({"n": 7}, "7")
    assert (answer["status"], answer["body"], answer["headers"]["x-rate"]) == (
        201,
        {"ok": True},
        "9",
    )
    assert len(run.step("call")["warnings"]) == 1


def test_text_and_forms_are_sent_as_such(api, receiver):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    api.run(
        http("a", receiver.url, method="POST", body="é"),
        http("b", receiver.url, method="POST", body={"a": "1&2"}, headers=form),
    )
    assert [request.body for request in receiver.requests] == ["é".encode(), b"a=1%262"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            Reply(b"caf\xe9", headers={"Content-Type": "text/plain; charset=latin-1"}),
            {"body": "café"},
        ),
        (
            Reply(b"\xff\x00", headers={"Content-Type": "image/png"}),
            {"body": "/wA=", "encoding": "base64"},
        ),
        (Reply(gzip.compress(b"[1]"), headers={"Content-Encoding": "gzip"}), {"body": [1]}),
        (Reply(b"{oops"), {"body": "{oops"}),
        (Reply(b""), {"body": None}),
    ],
)
def test_an_answer_is_read_by_its_type(api, receiver, reply, expected):
    receiver.routes["/"] = reply
    [answer] = api.run(http("get", receiver.url)).output("get")
    assert answer.items() >= expected.items()


def test_a_status_of_400_fails_unless_told_otherwise(api, receiver):
    receiver.routes["/"] = Reply({"why": "no"}, 400)
    run = api.run(http("lenient", receiver.url, failOnError=False), http("plain", receiver.url))
    assert run.output("lenient")[0]["status"] == 400
    assert run.step("plain")["error"] == {
        "code": "http_status",
        "message": f"GET {receiver.url} answered 400.",
    }
    assert run.step("plain")["output"][0]["body"] == {"why": "no"}


def test_each_run_and_step_has_its_own_idempotency_key_unless_one_is_given(api, receiver):
    name = api.automation(
        http("a", receiver.url),
        http("b", receiver.url),
        http("c", receiver.url, headers={"idempotency-key": "mine"}),
    )
    api.start(name, wait=60)
    api.start(name, wait=60)
    keys = [request.headers["Idempotency-Key"] for request in receiver.requests]
    assert (len(set(keys)), keys.count("mine")) == (5, 2)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"url": "{{trigger.base}}/files/{{trigger.climb}}"}, "unsafe_url"),
        ({"url": "{{trigger.base}}/files/{{trigger.typo}}", "method": "DELETE"}, "unsafe_url"),
        ({"url": "{{trigger.base}}", "headers": {"X-A": "{{trigger.lines}}"}}, "invalid_header"),
        ({"url": "{{trigger.base}}", "method": "{{trigger.climb}}"}, "invalid_arguments"),
        ({"url": "{{trigger.typo}}"}, "invalid_arguments"),
        ({"url": "file:///nothing"}, "invalid_url"),
        ({"url": "{{trigger.base}}/\0"}, "invalid_url"),
    ],
)
def test_a_request_that_data_would_bend_is_not_sent(api, receiver, arguments, expected):
    data = {"base": receiver.url, "climb": "../admin", "lines": "1\r\nX-B: 2"}
    assert api.run(http("call", **arguments), input=data).step("call")["error"]["code"] == expected
    assert receiver.requests == []


def test_a_slow_or_absent_server_fails_the_step_with_the_cause(api, receiver):
    receiver.hold("/")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        absent = http("absent", f"http://127.0.0.1:{closed.getsockname()[1]}", after=[0])
        run = api.run(http("slow", receiver.url, timeout=0.5), absent)
    assert run.step("slow")["error"]["code"] == "timeout"
    assert "Connection refused" in run.step("absent")["error"]["message"]


def test_an_answer_that_inflates_past_the_limit_is_cut_off(api, receiver):
    receiver.routes["/"] = Reply(
        gzip.compress(bytes(70_000_000), 1), headers={"Content-Encoding": "gzip"}
    )
    assert api.run(http("get", receiver.url)).step("get")["error"]["code"] == "output_too_large"


def test_redirects_are_followed_without_credentials_for_another_origin_and_no_cookie_is_kept(
    api, receiver
):
    other = Receiver()
    receiver.routes["/a"] = Reply(status=307, headers={"Location": "/b", "Set-Cookie": "session=1"})
    receiver.routes["/b"] = Reply(status=302, headers={"Location": other.url})
    run = api.run(
        http("call", f"{receiver.url}/a", method="POST", body=[1], headers={"X-Key": "k"})
    )
    other.close()
    same, [elsewhere] = receiver.to("/b")[0], other.requests
    assert (same.json, same.headers["X-Key"], same.headers["Cookie"]) == ([1], "k", None)
    assert (elsewhere.method, elsewhere.headers["X-Key"], run["status"]) == (
        "GET",
        None,
        "FINISHED",
    )


def test_a_loopback_address_that_is_not_allowed_is_refused_however_it_is_reached(api, receiver):
    private = Receiver("127.0.0.2")
    receiver.routes["/"] = Reply(status=302, headers={"Location": private.url})
    as_number = private.url.replace("127.0.0.2", str(0x7F000002))
    as_name = private.url.replace("127.0.0.2", "0x7f000002")
    urls = [private.url, receiver.url, as_number, as_name]
    run = api.run(
        *(http(f"s{i}", url, after=[0]) for i, url in enumerate(urls)),
        code("code", f"api.http.get('{private.url}')", after=[0]),
    )
    private.close()
    assert all("STEPWELL_EGRESS_ALLOW" in step["error"]["message"] for step in run["steps"])
    assert private.requests == []
