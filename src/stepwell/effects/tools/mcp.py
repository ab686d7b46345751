"""Talking to an MCP server with the official client. It is slow to import, so import this late."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx
import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CallToolResult, TextContent

from stepwell.adapters.egress.messages import Reply, Request
from stepwell.core import cause
from stepwell.core.errors import ClaimLost, Failure, Refusal
from stepwell.core.interpreter.waiting import Waiting
from stepwell.core.jsonvalue import Json
from stepwell.core.timeouts import WorkTimeout
from stepwell.core.tools.mcp import McpTool
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import status_failure

T = TypeVar("T")

_MOST_PAGES = 100
_PARTING_SECONDS = 5
"""Ending a session is a courtesy, and not worth sitting out a long pause or rate limit for."""

# The client logs the messages that it cannot read, and those are users' data.
for _name in ("mcp.client", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class _Transport(httpx2.AsyncBaseTransport):
    """Sends the MCP client's requests like any other: through the guard, with the connection."""

    def __init__(self, call: ToolCall) -> None:
        self._call = call
        self.last_reply: Reply | None = None
        self.error: Exception | None = None
        """The first error, which is kept here since the client logs some and wraps others."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405)  # One call has no use for a standing stream of news.
        headers = {**request.headers, "user-agent": "Stepwell", "accept-encoding": "gzip"}
        if self._call.actor.cause:
            headers[cause.HEADER.lower()] = self._call.actor.cause.as_header()
        content = await request.aread()
        onward = Request(request.method, httpx.URL(str(request.url)), headers, content)
        try:
            async with asyncio.timeout(_PARTING_SECONDS if request.method == "DELETE" else None):
                reply = await self._call.send(onward, follow_redirects=False)
        except TimeoutError:
            return httpx2.Response(405)
        except (Failure, Refusal, ClaimLost, Waiting) as error:
            self.error = self.error or error
            raise httpx2.ConnectError("The request failed.") from None
        if request.method == "POST":
            self.last_reply = reply
        kept = [pair for pair in reply.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(reply.status, headers=kept, content=reply.content)


async def _in_session(url: str, call: ToolCall, work: Callable[[Client], Awaitable[T]]) -> T:
    transport = _Transport(call)
    results: list[T] = []
    try:
        async with (
            WorkTimeout(call.seconds).running(),
            httpx2.AsyncClient(transport=transport, trust_env=False) as http,
            Client(
                streamable_http_client(url, http_client=http, max_sse_event_size=None),
                # That would run the server's own patterns, which may never end.
                validate_tool_results=False,
            ) as client,
        ):
            results.append(await work(client))
    except Exception as error:
        if not results:  # What goes wrong in parting does not undo the work.
            raise _explained(url, transport, error, call) from None
    return results[0]


def _explained(url: str, transport: _Transport, error: Exception, call: ToolCall) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    error, reply = transport.error or error, transport.last_reply
    start = f"The MCP server at {url}"
    if isinstance(error, Failure):
        error.args = (f"{start} cannot be used: {str(error).rstrip('.')}.",)
    if isinstance(error, Failure | Refusal | ClaimLost | Waiting):
        return error
    if isinstance(error, TimeoutError):
        return Failure("timeout", f"{start} gave no answer within {call.seconds:g} s.")
    said = error.message if isinstance(error, MCPError) else f"not MCP ({type(error).__name__})"
    if reply and reply.status >= 400:
        return status_failure(reply, f"{start} answered {reply.status}: {said}")
    return Failure("mcp_failed", f"{start} answered: {said}")


async def list_mcp_tools(url: str, call: ToolCall) -> list[Json]:
    async def work(client: Client) -> list[Json]:
        listed: list[Json] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            listed += (
                {
                    "name": each.name,
                    "description": each.description,
                    "inputSchema": each.input_schema,
                }
                for each in page.tools
            )
            if not (cursor := page.next_cursor):
                return listed
        raise Failure("too_many_pages", f"its list of tools has over {_MOST_PAGES} pages")

    return await _in_session(url, call, work)


async def call_mcp_tool(
    url: str, tool: McpTool, arguments: dict[str, Json], call: ToolCall
) -> list[Json]:
    result: CallToolResult = await _in_session(
        url, call, lambda client: client.call_tool(tool.remote_name, arguments)
    )
    text = "\n".join(each.text for each in result.content if isinstance(each, TextContent))
    others = [
        each.model_dump(mode="json", by_alias=True, exclude_none=True)
        for each in result.content
        if not isinstance(each, TextContent)
    ]
    output = [{"text": text, "structured": result.structured_content, "content": others}]
    if result.is_error:
        raise Failure("tool_failed", f"{tool.name} failed: {text}", output=output)
    return output
