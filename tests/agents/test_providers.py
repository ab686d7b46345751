"""The other two protocols, on stand-ins that answer as the providers' references describe."""

import json

from tests.support.api import unique
from tests.support.model import ask
from tests.support.receiver import Reply


def agent_on(api, receiver, model, base_url, **fields):
    name = unique("agent")
    tools = [{"tool": "http", "with": {"url": f"{receiver.url}/stock"}}]
    given = {"model": model, "baseUrl": base_url, "apiKeySecret": api.secret("the-model-key")}
    api.apply({"kind": "Agent", "name": name, "tools": tools, **given, **fields})
    return name


def anthropic_stream(blocks, stop_reason):
    usage = {"input_tokens": 100, "output_tokens": 1, "cache_read_input_tokens": 1000}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    events = [("message_start", {"message": {**message, "content": [], "usage": usage}})]
    for index, block in enumerate(blocks):
        events.append(("content_block_start", {"index": index, "content_block": block}))
        events.append(("content_block_stop", {"index": index}))
    ending = {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 20}}
    events += [("message_delta", ending), ("message_stop", {})]
    lines = (
        f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events
    )
    return Reply("".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def test_anthropic_gets_its_reasoning_back_with_the_tools_result(api, receiver):
    thought = {"type": "thinking", "thinking": "Look it up.", "signature": "signed"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "http", "input": {}}

    def answer(request):
        is_first = len(request.json["messages"]) == 1
        if is_first:
            return anthropic_stream([thought, use], "tool_use")
        return anthropic_stream([{"type": "text", "text": "Plenty"}], "end_turn")

    receiver.routes["/v1/messages"] = answer
    agent = agent_on(api, receiver, "anthropic:claude-sonnet-4-5", receiver.url, reasoning="low")
    run = api.run(ask("ask", agent))
    assert run.output("ask") == [{"text": "Plenty"}]
    first, second = receiver.to("/v1/messages")
    assert (first.headers["x-api-key"], first.json["thinking"]["type"]) == (
        "the-model-key",
        "enabled",
    )
    assert second.json["messages"][1]["content"][0] == thought
    assert second.json["messages"][2]["content"][0]["tool_use_id"] == "toolu_1"
    assert run["credits"] == 2 * (100 * 3 + 20 * 15 + 1000 * 0.3)


def test_an_answer_past_the_limit_is_refused_and_a_stream_may_be_larger(api, receiver):
    agent = agent_on(api, receiver, "anthropic:claude-sonnet-4-5", receiver.url)
    receiver.routes["/v1/messages"] = Reply({"padding": "x" * 3_000_000})
    error = api.run(ask("ask", agent)).step("ask")["error"]
    assert (error["code"], "limit of 2 MB" in error["message"]) == ("output_too_large", True)
    block = {"type": "text", "text": "Plenty", "padding": "x" * 3_000_000}
    receiver.routes["/v1/messages"] = anthropic_stream([block], "end_turn")
    assert api.run(ask("ask", agent)).output("ask") == [{"text": "Plenty"}]


def test_openais_responses_protocol_calls_tools(api, receiver):
    use = {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "c1",
        "name": "http",
        "arguments": "{}",
    }
    content = [{"type": "output_text", "text": "Plenty", "annotations": []}]
    text = {
        "type": "message",
        "id": "m1",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }
    receiver.routes["/v1/responses"] = lambda request: Reply(
        {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": "gpt-4o-mini",
            "status": "completed",
            "output": [use if len(request.json["input"]) == 1 else text],
            "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120},
        }
    )
    agent = agent_on(api, receiver, "openai-responses:gpt-4o-mini", f"{receiver.url}/v1")
    assert api.run(ask("ask", agent)).output("ask") == [{"text": "Plenty"}]
    assert receiver.to("/v1/responses")[1].json["input"][-1]["call_id"] == "c1"
