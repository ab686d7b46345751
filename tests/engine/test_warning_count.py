"""A run's `warningCount`."""

from stepwell.client import Stepwell
from tests.support.assistant import Assistant
from tests.support.grpc import Rpc
from tests.support.model import Model, ask, calls, says
from tests.support.receiver import Reply
from tests.support.steps import approval, call, code, for_each, loop, set_, wait
from tests.support.waiting import until


def warning(id_, *keys, **fields):
    """A step that warns once for each key."""
    return set_(id_, {key: f"{{{{trigger.{key}}}}}" for key in keys}, **fields)


def test_a_run_counts_the_warnings_of_its_steps_at_any_depth(api):
    inner = loop("twice", warning("deep", "c"), maxPasses=2)
    name = api.automation(
        warning("top", "a", "b"), for_each("each", inner, items=[1, 2, 3]), set_("quiet")
    )
    run = api.start(name, {}, wait=120)
    assert run.step("each")["warnings"] == [
        'In step "twice": In step "deep": {{trigger.c}} is unresolved: trigger has no "c".',
        'In step "twice": The loop stopped at its cap of 2 passes.',
    ]
    [listed] = api.get("/v1/runs", automation=name)["items"]
    assert (run["warningCount"], listed["warningCount"]) == (4, 4)


def test_a_called_automations_warnings_give_its_step_one_that_points_to_the_run(api):
    noisy, quiet = api.automation(warning("a", "a", "b")), api.automation(set_("a"))
    run = api.run(call("noisy", noisy), call("quiet", quiet), input={})
    child = run.step("noisy")["detail"]["runId"]
    assert run.step("noisy")["warnings"] == [
        f'The run of "{noisy}" had 2 warnings. See run/{child}.'
    ]
    assert run["warningCount"] == 1


def test_a_step_that_fails_and_continues_is_a_warning_unless_a_branch_handles_it(api):
    failing = "raise ValueError('no')"
    run = api.run(
        code("on", failing, onError="continue"),
        code("handled", failing, onError="branch"),
        set_("handler", after=["handled.error"]),
    )
    assert (run["status"], run["warningCount"]) == ("FINISHED", 1)
    assert "onError: continue" in run.step("on")["warnings"][0]


def test_every_client_has_the_count(stack, api):
    name = api.automation(warning("a", "a", "b"))
    id_, assistant = api.start(name, {}, wait=120)["id"], Assistant(api)
    with Stepwell(api.url, api.key) as client:
        assert client.runs.get(id_).warning_count == 2
    rpc = Rpc(stack.client["grpcAddress"], api.key)
    with rpc.channel:
        assert rpc("GetRun", id=id_)["warningCount"] == 2
    assert assistant.call("get_run", id=id_)["warningCount"] == 2
    assert assistant.call("list_runs", automation=name)["items"][0]["warningCount"] == 2


def test_results_tell_which_items_have_warnings(api):
    run = api.run(for_each("each", set_("a", {"n": "{{item.n}}"})), input=[{"n": 1}, {}, {"n": 3}])
    results = run.step("each")["detail"]["results"]
    assert [each.get("warningCount") for each in results] == [None, 1, None]


def test_a_warning_that_holds_nul_is_counted(api):
    run = api.run(set_("a", {"n": '{{trigger["\\u0000"]}}'}), input={})
    assert ("\0" in run.step("a")["warnings"][0], run["warningCount"]) == (True, 1)


def test_a_retry_counts_the_warnings_of_the_steps_that_it_reuses_once(api):
    run = api.run(for_each("each", warning("a", "a")), code("fail", "1 / 0"), input={})
    retry = api.retry(run)
    assert (retry.step("each")["reused"], retry["warningCount"]) == (True, 1)


def test_a_loop_keeps_its_warnings_across_waits_and_a_cancellation(api):
    only_at_first = set_("a", {"n": "{{loop.previous}}"})
    name = api.automation(loop("again", only_at_first, approval("ask", "admin")))
    run, decided = api.start(name, {}), set()

    def next_approval():
        assert api.waiting(run)["warningCount"] == 1
        ids = {
            each["id"] for each in api.get("/v1/approvals")["items"] if each["runId"] == run["id"]
        }
        return ids - decided

    for _ in range(3):
        [id_] = until(next_approval)
        decided.add(id_)
        api.ok("POST", f"/v1/approvals/{id_}/approve", {})
    assert api.ok("POST", f"/v1/runs/{run['id']}/cancel")["warningCount"] == 1


def test_an_agent_keeps_the_warnings_of_its_tools_across_a_wait(api, receiver):
    receiver.routes["/broken"] = Reply(body=b"{", headers={"Content-Type": "application/json"})
    slow = api.automation(wait("pause", seconds=1.5))
    uses = calls(("http", {"url": f"{receiver.url}/broken"}), (slow, {}))
    agent = Model(receiver, uses, says("ok")).agent(api, tools=["http", {"automation": slow}])
    run = api.run(ask("ask", agent))
    [warning] = run.step("ask")["warnings"]
    assert (warning.startswith('In tool "http": '), run["warningCount"]) == (True, 1)


def test_a_long_step_shows_its_warnings_while_it_works(api):
    endless = loop("on", warning("a", "a"), wait("pause", seconds=0.1), maxPasses=100_000)
    run = api.start(api.automation(endless), {})
    until(lambda: api.reread(run)["warningCount"])
    assert api.ok("POST", f"/v1/runs/{run['id']}/cancel")["warningCount"] == 1


def test_the_command_that_waits_for_a_run_ends_with_the_count(stack, api):
    name = api.automation(warning("a", "a", "b"))
    printed = stack.cli("run", f"automation/{name}", "--input", "{}", "--wait").stdout
    assert " s with 2 warnings\n" in printed
