"""Lists tools, and has those of a toolset read anew."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from typing import Self

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.toolset import Toolset
from stepwell.core.errors import Conflict, Failure, NotFound
from stepwell.core.integrations.discovery import registry
from stepwell.core.integrations.tools import (
    explain_unknown,
    installed_names,
    installed_tool,
    toolset_of,
)
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import Tool
from stepwell.core.view import View
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.definitions import rights
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.errands.waiting import until_done
from stepwell.resources.tools import store
from stepwell.resources.tools.listings import explain_missing, known_tools, toolset_holding

_READING_SECONDS = 150


class ToolView(View):
    name: str
    description: str = ""
    connection: str = "none"
    """The connection that the tool needs: `none`, `optional`, `http`, or another kind's key."""
    input_schema: Json = None
    """The JSON Schema of the input. `x-stepwell` marks fields that hold markup, a URL or a file."""
    error: str | None = None
    """The reason why the tool of an installed package cannot be used."""

    @classmethod
    def of_tool(cls, tool: Tool) -> Self:
        return cls(
            name=tool.name,
            description=tool.description,
            connection=tool.connection_need,
            input_schema=tool.schema,
        )


class ListingView(View):
    tools: int
    read_at: datetime


def _installed(name: str) -> ToolView:
    try:
        tool = installed_tool(name)
    except Failure as failure:
        return ToolView(name=name, error=str(failure))
    if not tool:
        raise NotFound(explain_unknown(name))
    return ToolView.of_tool(tool)


async def list_tools(
    backend: Backend, caller: Principal, toolset: str | None, window: Window
) -> Page[ToolView]:
    """List the tools of one toolset, or else those that are installed."""
    tools = await _tools_of(backend, caller, toolset) if toolset else {}
    names = list(tools) if toolset else await _installed_names(backend)
    start = window.cursor or 0
    end = start + window.limit
    items = await asyncio.to_thread(
        lambda: [ToolView.of_tool(tools[n]) if toolset else _installed(n) for n in names[start:end]]
    )
    return Page(items=items, next_cursor=str(end) if end < len(names) else None)


async def _installed_names(backend: Backend) -> list[str]:
    """Leave out the tools that toolsets replace. A broken integration is listed as `NAME.*`."""
    async with backend.db.connection() as sql:
        toolsets = {each.name for each in (await definitions.resources(sql, Kind.TOOLSET)).values()}
    names = await asyncio.to_thread(installed_names)
    broken = [f"{name}.*" for name in registry().broken]
    return [name for name in names if toolset_of(name) not in toolsets] + broken


async def get(backend: Backend, caller: Principal, name: str) -> ToolView:
    if not (toolset := await toolset_holding(backend.db, name)):
        return await asyncio.to_thread(_installed, name)
    tools = await _tools_of(backend, caller, toolset)
    if name not in tools:
        raise NotFound(explain_missing(name, toolset, tools))
    return await asyncio.to_thread(ToolView.of_tool, tools[name])


async def _tools_of(backend: Backend, caller: Principal, name: str) -> Mapping[str, Tool]:
    """Return the tools of a toolset, and wait for them if it was just saved."""
    async with backend.db.connection() as sql:
        stored = await rights.authorized(sql, caller, Action.READ, Kind.TOOLSET, name)
        tools = await known_tools(sql, stored)
    if tools is None:
        await _wait_until_read(backend, stored)
        async with backend.db.connection() as sql:
            tools = await known_tools(sql, stored)
    return tools or {}


async def refresh(backend: Backend, caller: Principal, name: str) -> ListingView:
    async with changing(backend) as change:
        stored = await rights.authorized(change.sql, caller, Action.WRITE, Kind.TOOLSET, name)
        await rights.require_acting_as(change.sql, caller, stored)
        if not stored.read_as(Toolset).source_url:
            raise Conflict(f'"{name}" holds its own document. Apply it again to change its tools.')
        await Errand.READ_TOOLSET.send(change, stored.id)
        await audit.record(change.sql, caller.name, "toolset.refreshed", stored.resource)
    read_at = await _wait_until_read(backend, stored)
    return ListingView(tools=len(await _tools_of(backend, caller, name)), read_at=read_at)


async def _wait_until_read(backend: Backend, stored: Stored) -> datetime:
    await until_done(backend, Errand.READ_TOOLSET, stored.id, _READING_SECONDS)
    async with backend.db.connection() as sql:
        state = await store.state(sql, stored.id, str(stored.read_as(Toolset).source_url))
    if not state or state.error or not state.read_at:
        cause = state.error if state else f'The tools of "{stored.name}" have not been read.'
        raise Conflict(f"{cause} To try again: stepwell tools {stored.name} --refresh")
    return state.read_at
