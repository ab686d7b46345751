"""Who may use an agent, and who pays."""

import json

from stepwell.core.agents.prices import Price, credits_for
from stepwell.core.agents.transcript import Tokens
from tests.support.api import unique
from tests.support.model import CREDITS, Model, ask, calls, prompt_in, says
from tests.support.steps import code, filter_, for_each, set_, where


def test_only_model_responses_are_billed_and_to_the_automations_owner(stack, api, receiver):
    owner, model = api.account(), Model(receiver, says("ok"))
    agent = model.agent(api, shared=True)
    run = api.run(
        filter_("some", where("item", "gt", 1)),
        for_each("each", set_("a"), ask("ask", agent), maxItems=10),
        code("boom", "raise ValueError"),
        input=[1, 2, 3],
        owner=owner.name,
    )
    assert (run["credits"], api.retry(run)["credits"], len(model.requests)) == (2 * CREDITS, 0, 2)
    assert owner.get(f"/v1/credits/{owner.name}")["spent"] == 2 * CREDITS
    entries = owner.get(f"/v1/credits/{owner.name}/entries")["items"]
    assert sorted(each["step"] for each in entries) == ["each/0/ask", "each/1/ask"]
    report = stack.cli("usage", "--by", "agent", "--account", owner.name, "--json")
    usage = {"requests": 2, "inputTokens": 200, "outputTokens": 40, "credits": 2 * CREDITS}
    assert (
        json.loads(report.stdout)
        == owner.get("/v1/usage", by="agent")["items"]
        == [{"key": agent, **usage}]
    )
    assert owner.send("GET", "/v1/credits/admin").status_code == 403


def test_a_spent_budget_fails_the_step_before_the_model_is_called(api, receiver):
    owner, model = api.account(budget={"credits": CREDITS + 1}), Model(receiver, says("ok"))
    agent = model.agent(api, owner=owner.name)
    run = api.run(*(ask(id_, agent) for id_ in "abc"), owner=owner.name)
    assert (run.step("c")["error"]["code"], len(model.requests)) == ("budget_spent", 2)
    assert owner.get("/v1/credits")["items"][0]["balance"] == 1 - CREDITS
    api.apply({"kind": "User", "name": owner.name, "budget": {"credits": 1000}})
    assert (api.retry(run)["status"], len(model.requests)) == ("FINISHED", 3)


def test_the_instances_price_comes_first_and_no_model_is_free_by_accident():
    tokens, own = Tokens(input=1000, output=100), Price(input=0.1, output=3)
    assert credits_for("openai:gpt-4o-mini", tokens, {"*": own}) == 210
    assert credits_for("openai:gpt-4o-mini", tokens, {"openai:gpt-4o-mini": own}) == 400
    assert credits_for("openai:home-made", tokens, {"*": own}) == 400
    assert credits_for("openai:home-made", tokens, {}) == 1100


def test_an_agent_must_be_the_owners_to_use_on_saving_and_on_running(api, receiver):
    owner, model = api.account(roles=["AUTOMATION_RUNNER"]), Model(receiver, says("ok"))
    agent = model.agent(api)
    flow = {
        "kind": "Automation",
        "name": unique("flow"),
        "owner": owner.name,
        "steps": [ask("a", agent)],
    }
    assert f"agent:{agent}:run" in api.try_apply(flow).json()["detail"]
    model.agent(api, name=agent, shared=True)
    api.apply(flow)
    model.agent(api, name=agent)
    run = api.start(flow["name"], wait=60)
    assert (run.step("a")["error"]["code"], model.requests) == ("no_access", [])


def test_a_shared_agents_tools_have_the_rights_of_whoever_uses_it(api, receiver):
    model = Model(receiver, calls(("event_publish", {"type": "CUSTOM_FROM_AGENT"})), says("ok"))
    agent = model.agent(api, shared=True, tools=["event.publish"])
    api.run(ask("a", agent), owner=api.account().name)
    assert "event-type:CUSTOM_FROM_AGENT:write" in model.told[0]


def test_a_run_of_a_shared_agent_is_seen_only_by_whoever_asked(api, receiver):
    owner, asker, other = api.account(), api.account(), api.account(grants=["agent:*:run"])
    agent = Model(receiver, says("ok")).agent(api, shared=True, owner=owner.name)
    run = asker.ok("POST", f"/v1/agents/{agent}/runs", {"input": {"prompt": "Hello"}}, wait=60)
    assert (run.output("agent"), run["agent"], run["executor"]) == (
        [{"text": "ok"}],
        agent,
        asker.name,
    )
    assert [
        len(each.get("/v1/runs", agent=agent)["items"]) for each in (api, asker, owner, other)
    ] == [1, 1, 0, 0]
    assert [each.send("GET", f"/v1/runs/{run['id']}").status_code for each in (owner, other)] == [
        403
    ] * 2
    assert asker.retry(run)["credits"] == CREDITS


def test_schedules_and_events_start_an_agent_and_a_dropped_event_costs_nothing(api, receiver):
    model = Model(receiver, says("ok"))
    agent = model.agent(api)
    target = {"target": {"agent": agent}, "input": {"prompt": "Report."}}
    api.apply({"kind": "Schedule", "name": agent, "cron": "0 0 1 1 *", **target})
    fired = api.started(api.ok("POST", f"/v1/schedules/{agent}/trigger"))
    type_ = api.subscribe(**target, filter=where("message.n", "eq", 1))
    api.publish(type_, {"n": 0})
    heard = api.started(api.publish(type_, {"n": 1})["targets"][0])
    assert [(run["cause"]["type"], run["credits"]) for run in (fired, heard)] == [
        ("schedule", CREDITS),
        ("event", CREDITS),
    ]
    first, second = map(prompt_in, model.requests)
    assert (first, second[:9], '"message":{"n":1}' in second) == ("Report.", "Report.\n\n", True)
