"""A distribution that is really installed, in a folder that only this test's stack sees."""

from tests.support.packages import install
from tests.support.receiver import Reply
from tests.support.tools import connect, error_of, refusal_of, tool

SOURCE = '''
import asyncio

from stepwell.plugin import Failure, Html, ToolInput, request

class Announce(ToolInput):
    """Puts a notice on the board."""

    connection_need = "http"

    notice: Html
    days: int = 7
    lines: list[Html] = []
    captions: dict[str, Html] = {}

    async def run(self, call):
        answer = await request(call, method="POST", url="/notices", body=self.model_dump())
        return {"id": answer["body"]["id"]}

class Careless(ToolInput):
    code: str | None = None

    async def run(self, call):
        if self.code:
            raise Failure(self.code, "No.")
        ping = asyncio.create_task(asyncio.sleep(60))
        ping.cancel()
        await ping
'''
FILES = {"board.py": SOURCE, "board_broken.py": "import a_module_that_is_missing"}
TOOLS = {
    "board.broken": "board_broken:Tool",
    "board.announce": "board:Announce",
    "board.careless": "board:Careless",
}


def test_a_package_adds_a_tool_and_a_broken_one_harms_no_other(own_stack, receiver, tmp_path):
    own_stack.env["PYTHONPATH"] = install(tmp_path, "board", FILES, {"stepwell.tools": TOOLS})
    api = own_stack.start().api
    listed = {each["name"]: each for each in api.get("/v1/tools")["items"]}
    assert listed["board.announce"]["description"] == "Puts a notice on the board."
    assert listed["board.announce"]["inputSchema"]["required"] == ["notice"]
    assert "a_module_that_is_missing" in listed["board.broken"]["error"]
    assert "cannot be loaded" in refusal_of(api, tool("a", "board.broken", {}))

    connection, answers = connect(api, receiver.url), [Reply({}), Reply({"id": 1})]
    receiver.routes["/notices"] = lambda _: answers.pop()
    wrong = tool("a", "board.announce", {"notice": "Hello", "days": "many"}, connection)
    assert '"days" must be a whole number' in refusal_of(api, wrong)
    arguments = {
        "notice": "<p>{{trigger.text}}</p>",
        "lines": "{{trigger[*].text}}",
        "captions": {"mine": "<hr>", "theirs": "{{trigger.text}}"},
    }
    steps = [tool(id_, "board.announce", arguments, connection) for id_ in "ab"]
    run = api.run(*steps, input={"text": "A & B"})
    assert run.output("a") == [{"id": 1}]
    assert receiver.requests[0].json == {
        "notice": "<p>A &amp; B</p>",
        "days": 7,
        "lines": ["A &amp; B"],
        "captions": {"mine": "<hr>", "theirs": "A &amp; B"},
    }
    assert receiver.requests[0].headers["Authorization"] == "Bearer key-of-the-connection"
    assert error_of(run, "b") == "tool_failed: The tool failed: KeyError: 'id'"

    cancelled = api.run(tool("a", "board.careless", {}))
    assert error_of(cancelled, "a") == "tool_failed: The tool failed: it let out a CancelledError."
    code = f"refused {{{{secrets.{api.secret('a-token-of-the-board')}}}}}"
    telling = api.run(tool("a", "board.careless", {"code": code}))
    assert error_of(telling, "a") == "refused ***: No."
