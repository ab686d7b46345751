from itertools import chain, repeat

import pytest

from tests.support.api import unique
from tests.support.model import CREDITS, PATH, Model, ask, calls, prompt_in, says
from tests.support.receiver import Reply
from tests.support.steps import code, set_
from tests.support.waiting import seconds_between

SCHEMA = {
    "type": "object",
    "properties": {"id": {"type": "integer"}, "tags": {"type": "array", "uniqueItems": True}},
    "required": ["id"],
}


def test_a_turn_gives_text_and_shows_what_was_said_and_what_it_cost(stack, api, receiver):
    model, key, topic = (
        Model(receiver, says("Done", reasoning_content="Hm")),
        unique("key"),
        unique("x"),
    )
    agent = model.agent(api, instructions="Be brief.", apiKeySecret=api.secret(key))
    run = api.run(
        ask("ask", agent, prompt="About {{trigger.topic}}"), input={"topic": topic, "n": 1}
    )
    detail = run.step("ask")["detail"]
    assert run.output("ask") == [{"text": "Done"}]
    assert [each["content"] for each in model.requests[0]["messages"]] == [
        "Be brief.",
        f"About {topic}",
    ]
    assert [(each["text"], each.get("reasoning")) for each in detail["transcript"]] == [
        (f"About {topic}", None),
        ("Done", "Hm"),
    ]
    assert (detail["tokens"]["input"], detail["cost"], run["credits"]) == (100, "0.000027", CREDITS)
    assert receiver.requests[0].headers["Authorization"] == f"Bearer {key}"
    assert stack.places_holding(key, run) == []
    assert run["workflowId"] not in stack.places_holding(topic, run)


def test_a_prompt_with_no_variable_is_followed_by_the_input(api, receiver):
    model = Model(receiver, says("ok"))
    api.run(ask("ask", model.agent(api), prompt="Sum up."), input={"n": "{{secrets.x}}"})
    assert prompt_in(model.requests[0]) == 'Sum up.\n\n{"n":"{{secrets.x}}"}'


def test_the_model_calls_tools_and_hears_of_its_mistakes(api, receiver):
    receiver.routes["/stock"] = Reply({"left": 8202522731445525542})
    model = Model(
        receiver,
        calls(("http", {"query": {"n": 1}, "url": "https://example.com"}), ("htpp", {})),
        calls(("http", {"method": "FETCH"}), ("http", "{oops")),
        says("Plenty"),
    )
    agent = model.agent(api, tools=[{"tool": "http", "with": {"url": f"{receiver.url}/stock"}}])
    run = api.run(ask("ask", agent))
    [offer] = model.requests[0]["tools"]
    assert "url" not in offer["function"]["parameters"]["properties"]
    assert [request.target for request in receiver.to("/stock")] == ["/stock?n=1"]
    for told, words in zip(
        model.told, ["8202522731445525542", "Did you mean", "FETCH", "JSON object"], strict=True
    ):
        assert words in told
    errors = [each["isError"] for each in run.step("ask")["detail"]["toolCalls"]]
    assert (errors, run["credits"]) == ([False, True, True, True], 3 * CREDITS)


def test_a_secret_that_a_tool_echoes_does_not_reach_the_model(api, receiver):
    value = unique("token")
    receiver.routes["/echo"] = Reply({"token": value})
    model = Model(receiver, calls(("http", {"url": f"{receiver.url}/echo"})), says("ok"))
    first = set_("first", {"token": f"{{{{secrets.{api.secret(value)}}}}}"})
    api.run(
        first,
        ask("ask", model.agent(api, tools=["http"]), prompt="Go {{steps.first.output.token}}"),
    )
    assert prompt_in(model.requests[0]) == "Go ***"
    assert '"token":"***"' in model.told[0]


def test_an_agent_starts_an_automation_and_gets_its_result(api, receiver):
    double = api.automation(code("a", "return {'n': api.input('n') * 2}"))
    model = Model(receiver, calls((double, {"n": 2}), (double, {"n": 5})), says("ok"))
    api.run(ask("ask", model.agent(api, tools=[{"automation": double}])))
    assert (model.told, len(model.requests)) == (['[{"n":4}]', '[{"n":10}]'], 2)


@pytest.mark.parametrize(("verb", "posts"), [("approve", 1), ("reject", 0)])
def test_a_tool_can_require_approval(api, receiver, verb, posts):
    model = Model(receiver, calls(("http", {"url": f"{receiver.url}/pay"})), says("ok"))
    agent = model.agent(api, tools=[{"tool": "http", "approvers": ["admin"]}])
    run = api.waiting(api.start(api.automation(ask("ask", agent))))
    path = f"/v1/approvals/{run.step('ask')['detail']['approvalId']}"
    assert ("/pay" in api.get(path)["message"], receiver.to("/pay")) == (True, [])
    model.agent(api, name=agent, tools=[{"tool": "http", "with": {"url": f"{receiver.url}/other"}}])
    api.ok("POST", f"{path}/{verb}", {"comment": "Too much"})
    assert api.finish(run)["credits"] == 2 * CREDITS
    assert (len(receiver.to("/pay")), "Too much" in model.told[0]) == (posts, not posts)


def test_a_structured_answer_is_checked_and_asked_for_again(api, receiver):
    model = Model(
        receiver, says("Sure!"), says({"id": 1, "tags": [1, 1]}), says('```json\n{"id": 7}```')
    )
    run = api.run(ask("ask", model.agent(api), outputSchema=SCHEMA))
    assert run.output("ask") == [{"id": 7}]
    assert model.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["id"]
    assert "$.tags" in model.requests[2]["messages"][-1]["content"]


def test_with_tools_a_structured_answer_is_a_call_and_a_list_is_the_items(api, receiver):
    model = Model(
        receiver,
        *(calls(("final_result", {"result": each})) for each in ([{}], [{"id": 1}, {"id": 2}])),
    )
    step = ask(
        "ask", model.agent(api, tools=["http"]), outputSchema={"type": "array", "items": SCHEMA}
    )
    assert api.run(step).output("ask") == [{"id": 1}, {"id": 2}]
    assert "'id' is a required property" in model.told[0]


def route(agent, **fields):
    routes = [{"name": "bug", "description": "Something is broken"}, {"name": "idea"}]
    return {"id": "sort", "type": "router", "agent": agent, "routes": routes, **fields}


def test_a_route_is_binding_and_gets_the_routers_input(api, receiver):
    model = Model(receiver, says({"route": "spam"}), says({"route": "bug"}))
    steps = set_("fix", after=["sort.bug"]), set_("plan", after=["sort.idea"]), set_("then")
    run = api.run(route(model.agent(api)), *steps, input={"title": "Crash"})
    assert run.statuses == {
        "sort": "FINISHED",
        "fix": "FINISHED",
        "plan": "SKIPPED",
        "then": "SKIPPED",
    }
    assert run.step("fix")["input"] == [{"title": "Crash"}]
    assert "bug: Something is broken" in model.requests[0]["messages"][0]["content"]


def test_a_router_with_no_valid_answer_takes_default_if_a_step_follows_it_and_else_fails(
    api, receiver
):
    model = Model(receiver, says({"route": "default"}))
    sort = route(model.agent(api))
    assert api.run(sort, set_("rest", after=["sort.default"])).statuses["rest"] == "FINISHED"
    assert api.run(sort, set_("any")).step("sort")["error"]["code"] == "invalid_answer"
    assert len(model.requests) == 6


@pytest.mark.parametrize(("limits", "requests"), [({"turns": 3}, 3), ({"tokens": 200}, 2)])
def test_limits_end_a_turn_before_a_call_whose_result_nobody_would_read(
    api, receiver, limits, requests
):
    model = Model(receiver, calls(("http", {"url": f"{receiver.url}/again"})))
    run = api.run(ask("ask", model.agent(api, tools=["http"], limits=limits), retry={}))
    assert (run.step("ask")["error"]["code"], run["credits"]) == ("agent_limit", requests * CREDITS)
    assert (len(model.requests), len(receiver.to("/again"))) == (requests, requests - 1)


def test_time_is_limited_too(api, receiver):
    agent = Model(receiver).agent(api, limits={"seconds": 0.5})
    receiver.hold(PATH)
    assert api.run(ask("ask", agent)).step("ask")["error"]["code"] == "agent_limit"


def test_an_answer_that_was_cut_off_is_billed_and_is_no_result(api, receiver):
    run = api.run(ask("ask", Model(receiver, says("The total is 1", "length")).agent(api)))
    assert (run.step("ask")["error"]["code"], run["credits"]) == ("incomplete_answer", CREDITS)


def test_rate_limits_and_outages_are_waited_out_and_not_billed(api, receiver):
    busy = [Reply({}, 429, {"Retry-After": "2"}), Reply({}, 503)]
    replies = chain(busy, repeat(says("ok")))
    model = Model(receiver, lambda _: next(replies))
    run = api.run(ask("ask", model.agent(api)))
    assert (run["status"], run["credits"], len(model.requests)) == ("FINISHED", CREDITS, 3)
    assert seconds_between(run["startedAt"], run["finishedAt"]) >= 3


@pytest.mark.parametrize(
    "reply",
    [
        Reply(
            {
                "error": {
                    "message": "No",
                    "code": "insufficient_quota",
                    "type": "insufficient_quota",
                }
            },
            429,
        ),
        Reply({"error": {"message": "Bad key"}}, 401),
        Reply(b"<html>", headers={"Content-Type": "text/html"}),
    ],
)
def test_what_waiting_cannot_mend_fails_at_once(api, receiver, reply):
    model = Model(receiver, reply)
    run = api.run(ask("ask", model.agent(api)))
    assert (run.step("ask")["error"]["code"][:6], len(model.requests)) == ("model_", 1)


def test_files_are_shown_to_the_model(api, receiver):
    model = Model(receiver, says("ok"))
    make = code(
        "make", "return [api.files.create('a.csv', 'n\\n1'), api.files.create('b.png', b'png')]"
    )
    run = api.run(
        make, ask("ask", model.agent(api), prompt="See {{run.id}}", files="{{steps.make.output}}")
    )
    parts = prompt_in(model.requests[0])
    assert (parts[2]["text"], parts[4]["image_url"]["url"]) == (
        "n\n1",
        "data:image/png;base64,cG5n",
    )
    assert len(run.step("ask")["detail"]["files"]) == 2


def test_with_no_key_an_ai_step_says_what_to_set(api):
    name = unique("agent")
    [warning] = api.apply({"kind": "Agent", "name": name, "model": "anthropic:any"})["warnings"]
    for message in (warning["message"], api.run(ask("ask", name))["error"]["message"]):
        assert message.endswith("stepwell secret set anthropic-api-key")


def test_half_a_character_and_a_wild_count_of_tokens_do_no_harm(api, receiver):
    wild = says("a\ud800") | {
        "usage": {"prompt_tokens": 2**70, "completion_tokens": 1, "total_tokens": 1}
    }
    run = api.run(ask("ask", Model(receiver, wild).agent(api)))
    assert (run.output("ask"), 0 < run["credits"] < 100_000) == ([{"text": "a?"}], True)


@pytest.mark.parametrize(
    ("schema", "status"),
    [
        ({"x-ui": {"properties": ["a"], "pattern": 5}}, 200),
        ({"default": {"patternProperties": {}}, "$ref": "#/default"}, 422),
        ({"items": {"$ref": "https://example.com/schema"}}, 422),
        ({"properties": {"a": {"pattern": "(?=a)"}}}, 422),
        ({"type": "nope"}, 422),
    ],
)
def test_a_schema_is_taken_only_if_it_can_be_checked_safely(api, receiver, schema, status):
    steps = [ask("ask", Model(receiver).agent(api), outputSchema=schema)]
    assert (
        api.try_apply({"kind": "Automation", "name": unique("flow"), "steps": steps}).status_code
        == status
    )
