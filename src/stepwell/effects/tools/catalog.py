"""Finding a tool by its name, and calling it. Steps and agents both call tools only here."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from stepwell.core.access import Kind
from stepwell.core.definitions.toolset import Toolset
from stepwell.core.errors import Failure, refusals_as_failures
from stepwell.core.integrations.tools import connection_mismatch, explain_unknown, installed_tool
from stepwell.core.jsonvalue import Json, rough_size
from stepwell.core.together import off_the_loop
from stepwell.core.tools.base import DeclaredTool, Tool
from stepwell.core.tools.fields import linked_files, replaced
from stepwell.core.tools.marks import FieldKind
from stepwell.core.tools.mcp import McpTool
from stepwell.core.tools.openapi import Operation
from stepwell.effects.actor import Actor
from stepwell.effects.files import public_link
from stepwell.effects.tools import paging, starting
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.connections import OpenConnection, usable
from stepwell.effects.tools.openapi import call_operation
from stepwell.effects.tools.plugins import run_plugin
from stepwell.effects.tools.toolsets import read_listing
from stepwell.resources.definitions.store import Stored
from stepwell.resources.tools.listings import explain_missing, known_tools, toolset_holding

_BUILT_IN: dict[str, Callable[[Any, ToolCall], Awaitable[list[Json]]]] = {
    "http": paging.call_paged,
    "webhook.send": starting.send_webhook,
    "event.publish": starting.publish_event,
}


async def find_tool(actor: Actor, name: str) -> Tool:
    """Find a tool that the executor may use. Raises Failure."""
    return (await _find(actor, name))[0]


async def tools_of(actor: Actor, toolset: str) -> list[Tool]:
    """List the tools of a toolset that the executor may use. Raises Failure."""
    return list((await _listed(actor, await usable(actor, Kind.TOOLSET, toolset))).values())


async def call_tool(
    name: str, arguments: dict[str, Json], call: ToolCall, connection: str | None = None
) -> list[Json]:
    """Check the arguments, call the tool, and return its items.

    The arguments are data, and hold no variables. Raises Failure or Waiting.
    """
    with call.actor.governor.replayable(), call.pace.calling(), refusals_as_failures():
        return await _call(name, arguments, call, connection)


async def _call(
    name: str, arguments: dict[str, Json], call: ToolCall, connection: str | None
) -> list[Json]:
    tool, toolset = await _find(call.actor, name)
    connection = connection or (toolset.connection if toolset else None)
    connected = await OpenConnection.open(call.actor, connection) if connection else None
    if cause := connection_mismatch(tool, connected.definition.protocol if connected else None):
        raise Failure("connection_mismatch", cause, is_permanent=True)
    arguments = await _checked(tool, arguments, call)
    if not connected:
        return await _run(tool, toolset, arguments, call)
    # A service may repeat what it was sent, and whoever uses a connection must not learn that.
    scrubber = connected.scrubber
    try:
        items = await _run(tool, toolset, arguments, replace(call, connection=connected))
    except Failure as failure:
        failure.args = (scrubber.text(str(failure)),)
        failure.output = scrubber.value(list(failure.output))
        raise
    return await off_the_loop(lambda: list(scrubber.value(items)), rough_size(items))


async def _find(actor: Actor, name: str) -> tuple[Tool, Toolset | None]:
    if not (prefix := await toolset_holding(actor.backend.db, name)):
        if tool := installed_tool(name):
            return tool, None
        raise Failure("unknown_tool", explain_unknown(name), is_permanent=True)
    stored = await usable(actor, Kind.TOOLSET, prefix)
    if name not in (tools := await _listed(actor, stored)):
        raise Failure("unknown_tool", explain_missing(name, prefix, tools), is_permanent=True)
    return tools[name], stored.read_as(Toolset)


async def _listed(actor: Actor, stored: Stored) -> Mapping[str, Tool]:
    async with actor.backend.db.connection() as sql:
        tools = await known_tools(sql, stored)
    if tools is None:
        await read_listing(actor.backend, actor.services, stored)
        async with actor.backend.db.connection() as sql:
            tools = await known_tools(sql, stored)
    return tools or {}


async def _checked(tool: Tool, arguments: dict[str, Json], call: ToolCall) -> dict[str, Json]:
    """Check the arguments, and only then put public links in place of the files in URL fields."""
    files = list(linked_files(tool.marks, arguments))
    if files or not isinstance(tool, DeclaredTool):  # Otherwise, reading them is the check.
        await asyncio.to_thread(tool.check, arguments, call.actor.masker)
    links = {}
    for location, kind, file in files:
        link = await public_link(call.actor, call.notes, file, as_jpeg=kind is FieldKind.JPEG_URL)
        call.actor.masker.learn(link)  # Whoever may read a run may not therefore read its files.
        links[location] = link
    return dict(replaced(arguments, links))


async def _run(
    tool: Tool, toolset: Toolset | None, arguments: dict[str, Json], call: ToolCall
) -> list[Json]:
    if isinstance(tool, DeclaredTool):
        given = tool.read(arguments, call.actor.masker)
        return await _BUILT_IN.get(tool.name, run_plugin)(given, call)
    assert toolset
    if isinstance(tool, Operation) and toolset.openapi:
        return await call_operation(toolset.openapi, tool, arguments, call)
    from stepwell.effects.tools.mcp import call_mcp_tool

    assert isinstance(tool, McpTool)
    return await call_mcp_tool(str(toolset.source_url), tool, arguments, call)
