"""Limits and pauses outlast the worker that was keeping to them."""

from contextlib import closing

import pytest

from tests.faults.cluster import Cluster
from tests.support.limited import Limited
from tests.support.model import Model, ask, calls
from tests.support.receiver import Receiver, Reply
from tests.support.steps import code, for_each, http
from tests.support.tools import connect, tool


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"STEPWELL_LEASE_SECONDS": "2", "STEPWELL_EGRESS_ALLOW": "127.0.0.1"}
    with Cluster.running(tmp_path_factory.mktemp("pacing"), 1, 1, **settings) as cluster:
        yield cluster


@pytest.fixture
def elsewhere():
    with closing(Receiver()) as receiver:
        yield receiver


def replace_worker(cluster):
    [worker] = cluster.having("worker")
    worker.kill()
    worker.start()
    worker.wait_until_ready()


def test_a_pause_outlasts_the_worker_that_was_asked_for_it(cluster, receiver, elsewhere):
    api = cluster.api
    receiver.routes["/a"] = Reply(status=429, headers={"Retry-After": "3600"})
    answer = elsewhere.hold("/busy")
    steps = (
        http("refused", f"{receiver.url}/a", failOnError=False),
        http("busy", f"{elsewhere.url}/busy"),
        http("held", f"{receiver.url}/b"),
    )
    run = api.start(api.automation(for_each("each", *steps, items=[1])))
    elsewhere.wait_for("/busy")
    replace_worker(cluster)
    elsewhere.wait_for("/busy", 2)
    answer.set()
    assert "pause" in api.waiting(run).step("each")["detail"]["waitsFor"]
    assert receiver.counts() == {"/a": 1}


def test_a_crash_fails_no_guarded_request_that_was_only_waiting(cluster, receiver):
    api, answer = cluster.api, receiver.hold("/2")
    post = http("post", receiver.url + "/{{item}}") | {"onInterrupt": "fail"}
    post["rateLimit"] = {"requests": 1, "per": 0.5}
    each = for_each("each", post, items=list(range(8)), concurrency=8, onItemError="continue")
    run = api.start(api.automation(each))
    receiver.wait_for("/2")
    replace_worker(cluster)
    answer.set()
    failed = api.finish(run).step("each")["detail"]["failed"]
    # Besides the one that was held, one may have been just before or after its sending.
    assert failed in (1, 2)
    assert len(receiver.counts()) >= 7
    assert set(receiver.counts().values()) == {1}


def test_guarded_code_and_agents_are_not_repeated_once_their_requests_have_gone(cluster, receiver):
    api, answer = cluster.api, receiver.hold("/pay")
    pay = {"tool": "http", "with": {"url": f"{receiver.url}/pay"}}
    agent = Model(receiver, calls(("http", {}))).agent(api, tools=[pay])
    steps = code("pay", f"api.http.post('{receiver.url}/pay')"), ask("pay", agent)
    runs = [api.start(api.automation(step | {"onInterrupt": "fail"})) for step in steps]
    receiver.wait_for("/pay", 2)
    replace_worker(cluster)
    answer.set()
    assert [api.finish(run).step("pay")["error"]["code"] for run in runs] == ["interrupted"] * 2
    assert receiver.counts()["/pay"] == 2


def test_the_requests_of_a_killed_worker_still_count_towards_a_limit(cluster, receiver):
    api, answers = cluster.api, receiver.hold("/a")
    service = receiver.routes["/a"] = Limited(5, 3600)
    connection = connect(api, receiver.url, rateLimit={"requests": 5, "per": 3600})
    each = for_each("each", tool("get", "http", {"url": "/a"}, connection), items=list(range(8)))
    run = api.start(api.automation(each))
    receiver.wait_for("/a", 5)
    replace_worker(cluster)
    answers.set()
    assert "rate limit" in api.waiting(run).step("each")["detail"]["waitsFor"]
    assert (len(receiver.requests), service.refused) == (5, 0)
