"""A model server that follows a script, and speaks OpenAI's Chat Completions."""

import json

from tests.support.api import unique
from tests.support.receiver import Reply

PATH = "/v1/chat/completions"
TOKENS = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
CREDITS = 27
"""What those cost on gpt-4o-mini, at $0.15 and $0.60 for a million."""


def says(content, finish="stop", **message):
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"role": "assistant", "content": text, **message}
    return {
        "id": "answer",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o-mini",
        "choices": [{"index": 0, "message": choice, "finish_reason": finish}],
        "usage": TOKENS,
    }


def calls(*uses):
    """Each use is a tool's name and its arguments."""
    tool_calls = [
        {
            "id": f"call-{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for index, (name, arguments) in enumerate(uses)
    ]
    return says(None, "tool_calls", tool_calls=tool_calls)


def prompt_in(request):
    return next(each["content"] for each in request["messages"] if each["role"] == "user")


class Model:
    """The nth answer of a turn is the nth of the script, or its last, however often it is asked.

    An answer is a completion, a Reply, or a function from the request to either.
    """

    def __init__(self, receiver, *script):
        self._receiver, self.script = receiver, script
        receiver.routes[PATH] = self._answer

    def _answer(self, request):
        so_far = sum(each["role"] == "assistant" for each in request.json["messages"])
        answer = self.script[min(so_far, len(self.script) - 1)]
        answer = answer(request.json) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(answer)

    @property
    def requests(self):
        return [request.json for request in self._receiver.to(PATH)]

    @property
    def told(self):
        """What tools gave, as the last request has it."""
        return [each["content"] for each in self.requests[-1]["messages"] if each["role"] == "tool"]

    def agent(self, api, **fields):
        usual = {"model": "openai:gpt-4o-mini", "baseUrl": f"{self._receiver.url}/v1"}
        definition = {"kind": "Agent", "name": unique("agent"), **usual, **fields}
        api.apply(definition)
        return definition["name"]


def ask(id_, agent, **fields):
    return {"id": id_, "type": "agent", "agent": agent, **fields}
