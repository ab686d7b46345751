"""What a run does under `stepwell test`."""

from functools import partial

import pytest

from tests.support.receiver import Reply
from tests.support.steps import code, condition, filter_, for_each, http, loop, set_, where
from tests.support.suites import complaints

URL = "https://example.com/"
OK, DOWN = {"output": {"status": 200}}, {"error": "It is down."}
HOURLY = {"retry": {"maxAttempts": 3, "minBackoff": 3600}}


@pytest.fixture
def run(tmp_path):
    return partial(complaints, tmp_path)


def test_tries_and_items_each_take_their_own_answer_and_delays_are_skipped(run):
    steps = [for_each("each", http("post", URL, body="{{item}}") | HOURLY)]
    stand_ins = {"post": [[DOWN, DOWN, {"output": {"n": 1}}], {"output": {"n": 2}}]}
    expect = {"outputs": {"each": [{"n": 1}, {"n": 2}]}, "requests": {"post[*].body": list("aaab")}}
    assert run(steps, input=["a", "b"], standIns=stand_ins, expect=expect) == ""


def test_a_rate_limit_holds_no_stand_in_back(run):
    limit = {"rateLimit": {"key": "{{item}}", "requests": 1, "per": 3600}}
    steps = [for_each("each", http("post", URL, body="{{item}}") | limit, timeout=60)]
    expect = {"requests": {"post[*].body": ["a", "a"]}}
    assert run(steps, input=["a", "a"], standIns={"post": OK}, expect=expect) == ""


def test_a_permanent_error_is_not_retried_and_takes_the_error_branch(run):
    steps = [
        http("get", URL) | HOURLY | {"onError": "branch"},
        set_("good"),
        set_(
            "bad",
            {"why": "{{steps.get.error.code}} {{steps.get.output.status}}"},
            after="get.error",
        ),
    ]
    refused = {"error": {"code": "gone", "permanent": True}, "output": {"status": 410}}
    expect = {
        "path": ["get", "bad"],
        "branches": {"get": "error"},
        "outputs": {"bad.why": "gone 410"},
        "errors": {"get": "gone"},
    }
    assert run(steps, standIns={"get": [refused, OK]}, expect=expect) == ""


def test_waits_are_skipped_and_still_count_towards_a_timeout(run):
    pause = {"id": "pause", "type": "wait", "seconds": 86400}
    steps = [loop("poll", http("ask", URL), pause, timeout=2.5 * 86400)]
    expect = {
        "status": "ERROR",
        "errors": {"poll": "timeout"},
        "requests": {"ask[*].url": [URL] * 3, "pause[0].seconds": 86400},
    }
    assert run(steps, standIns={"ask": OK}, expect=expect) == ""


def test_approvals_events_and_children_take_stand_ins(run):
    steps = [
        {"id": "paid", "type": "wait", "event": {"type": "CUSTOM_PAID"}},
        {"id": "child", "type": "automation", "automation": "other"},
        {
            "id": "ask",
            "type": "approval",
            "approvers": ["reviewer"],
            "message": "{{run.startedAt}}",
        },
        set_("yes"),
        set_("no", after="ask.rejected"),
    ]
    stand_ins = {
        "paid": {"branch": "received", "output": {"id": 1}},
        "child": {},
        "ask": {"branch": "rejected"},
    }
    expect = {
        "path": ["paid", "child", "ask", "no"],
        "requests": {"child.input": [{"id": 1}], "ask.message": "2030-01-01T00:00:00.000000Z"},
    }
    assert run(steps, now="2030-01-01T01:00:00+01:00", standIns=stand_ins, expect=expect) == ""


def test_only_a_step_with_a_timeout_can_take_that_branch(run):
    ask = {"id": "ask", "type": "approval", "approvers": ["reviewer"]}
    test = {"standIns": {"ask": {"branch": "timeout"}}, "expect": {"outputs": {"ask": [1]}}}
    assert run([ask | {"timeout": 60}], input=[1], **test) == ""
    assert "never takes this branch" in run([ask], input=[1], **test)


def test_a_test_comes_to_what_a_real_run_does(run, api, receiver):
    receiver.routes["/down"] = Reply(status=503)
    again = {"retry": {"maxAttempts": 2, "minBackoff": 0}, "onError": "branch"}
    body = [
        http("post", f"{receiver.url}/{{{{item}}}}") | again,
        set_("sent", {"sent": "{{steps.post.output.status}}"}),
        set_("lost", {"lost": "{{item}}"}, after="post.error"),
        code("both", "return api.items", after=["sent", "lost"]),
    ]
    steps = [
        for_each("each", *body),
        filter_("none", where("item.sent", "eq", 500)),
        set_("never"),
        loop("thrice", set_("n", {"n": "{{loop.index}}"}), maxPasses=3, collect=True, after="each"),
    ]
    real = api.run(*steps, input=["up", "down"])
    ran = [id_ for id_, status in real.statuses.items() if status != "SKIPPED"]
    expect = {
        "status": real["status"],
        "path": ran,
        "outputs": {id_: real.output(id_) for id_ in ran},
        "requests": {
            "post[*].url": sorted((receiver.url + r.path for r in receiver.requests), key=len)
        },
    }
    assert real.output("each") == [{"sent": 200}, {"lost": "down"}]
    assert run(steps, input=["up", "down"], standIns={"post": [OK, DOWN]}, expect=expect) == ""


def test_steps_with_no_effect_take_stand_ins_too(run):
    steps = [
        for_each("each", http("post", URL)),
        condition("if", where("trigger.absent", "exists")),
        filter_("some", where("item", "exists"), after="if.true"),
        set_("last"),
    ]
    stand_ins = {"each": {"output": [1]}, "if": {"branch": True}, "some": {"output": []}}
    expect = {"path": ["each", "if", "some"], "outputs": {"if": [1]}}
    assert run(steps, input={}, standIns=stand_ins, expect=expect) == ""


@pytest.mark.parametrize("runtime", ["light", "cpython"])
def test_code_runs_for_real_with_its_input_secrets_and_files(run, runtime):
    make = """
        api.progress(50)
        text = api.files.read(api.input("upload")).decode() + api.secret("token")
        return api.files.create("out.csv", text)
    """
    steps = [
        code("make", make, runtime=runtime),
        code("read", "return api.files.read(api.items[0], offset=1, length=2).decode()"),
    ]
    given = {"input": {"upload": {"name": "in"}}, "files": {"in": "a,b"}, "secrets": {"token": "é"}}
    expect = {
        "outputs": {"make.size": 5, "make.mime": "text/csv", "read": ",b"},
        "files": {"out.csv": "a,bé"},
    }
    assert run(steps, **given, expect=expect) == ""


@pytest.mark.parametrize(
    ("call", "runtime", "cause"),
    [
        (None, None, 'Step "each/out" (tool) needs the world outside'),
        ("api.http.get(URL)", "light", "calls api.http"),
        ("api.http.get(URL)", "cpython", "calls api.http"),
        ("import urllib.request; urllib.request.urlopen(URL)", "cpython", "connect to 127.0.0.1"),
    ],
)
def test_an_effect_with_no_stand_in_fails_the_test_and_reaches_nothing(
    run, receiver, monkeypatch, call, runtime, cause
):
    monkeypatch.setenv("STEPWELL_EGRESS_ALLOW", "127.0.0.1")
    monkeypatch.setenv("STEPWELL_SANDBOX", "none")
    body = f"URL = {receiver.url!r}\ntry:\n    {call}\nexcept Exception:\n    pass"
    step = code("out", body, runtime=runtime) if call else http("out", receiver.url)
    steps = [for_each("each", step | {"onError": "continue"}, onItemError="continue")]
    said = run(steps, input={}, expect={"status": "FINISHED"})
    assert (cause in said, "a stand-in" in said, receiver.requests) == (True, True, []), said


def test_a_missing_secret_or_answer_fails_a_test_that_expects_an_error(run):
    step, expect = http("get", URL, body="{{secrets.token}}") | HOURLY, {"status": "ERROR"}
    assert 'the secret "token"' in run([step], standIns={"get": DOWN}, expect=expect)
    said = run([step], secrets={"token": "t"}, standIns={"get": [DOWN]}, expect=expect)
    assert "lists 1 answer, and there is another try" in said


@pytest.mark.parametrize(
    ("expect", "shown"),
    [
        (
            {"outputs": {"a": {"n": True, "s": "1"}}},
            ["at a[0].n.", "expected: true", "actual:   1"],
        ),
        ({"outputs": {"a": {"n": 1}}}, ['expected: {"n":1}', 'actual:   {"n":1,"s":"1"}']),
        ({"outputs": {"a.s": 1}}, ["expected: 1", 'actual:   "1"']),
        ({"outputs": {"a.typo": None}}, ['nothing: a has no "typo"']),
        ({"outputs": {"a[*].typo": [None]}}, ['a[*] has no "typo"']),
        ({"outputs": {"no": []}}, ["nothing: it was skipped"]),
        ({"branches": {"if": False}}, ['expected: ["false"]', 'actual:   ["true"]']),
        ({"path": ["a", "if"]}, ['"get" ran.']),
        ({"path": ["a", "if", "get", "no"]}, ['"no" was skipped']),
        ({"path": ["a", "get", "if"]}, ['"get" ran after "if".']),
        ({"requests": {"get": []}}, ["expected: []", URL]),
        ({"errors": {"get": "down"}}, ["it did not fail"]),
        ({"files": {"a.txt": ""}}, ["no code created it"]),
        ({"status": "ERROR"}, ['expected: "ERROR"', 'actual:   "FINISHED"']),
    ],
)
def test_a_failure_shows_what_was_expected_and_what_happened(run, expect, shown):
    steps = [
        set_("a", {"n": 1, "s": "1"}),
        condition("if", where("steps.a.output.n", "eq", 1)),
        http("get", URL, after="if.true"),
        set_("no", after="if.false"),
    ]
    said = run(steps, standIns={"get": OK}, expect=expect)
    assert [each for each in shown if each not in said] == [], said


def test_a_run_that_fails_unexpectedly_fails_its_test_and_shows_why(run):
    steps = [set_("a"), code("b", "print('so far')\nraise ValueError('no good')")]
    said = run(steps, expect={"outputs": {"a.from": "a"}})
    assert "step b: exception: ValueError: no good (line 3)\nstep b: printed: so far" in said


def test_ai_steps_take_stand_ins_and_max_items_leaves_the_rest(run):
    route = {"id": "route", "type": "router", "agent": "sorter", "routes": [{"name": "bug"}]}
    ask = {"id": "ask", "type": "agent", "agent": "sorter", "prompt": "Fix {{item}}"}
    steps = [for_each("each", route, ask | {"after": ["route.bug"]}, maxItems=2)]
    stand_ins = {"route": [{"branch": "default"}, {"branch": "bug"}], "ask": {"output": "Done"}}
    expect = {
        "outputs": {"route": ["a", "b"], "each": ["Done"]},
        "requests": {"ask.prompt": "Fix b"},
    }
    assert run(steps, input=list("abc"), standIns=stand_ins, expect=expect) == ""
    assert '"each/route" (router) needs the world' in run(steps, input=["a"], expect=expect)


def test_the_timeout_of_a_loop_of_pure_steps_fires(tmp_path):
    steps = [loop("spin", set_("a"), maxPasses=100_000, timeout=0.01)]
    assert not complaints(
        tmp_path, steps, expect={"status": "ERROR", "errors": {"spin": "timeout"}}
    )
