"""Finds the tools of a toolset, in its own document or in what was last read at its URL."""

import asyncio
import json
from collections.abc import Hashable, Iterable, Mapping

from stepwell.core.access import Kind
from stepwell.core.definitions.toolset import Toolset
from stepwell.core.integrations.tools import toolset_reference
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import suggest
from stepwell.core.tools.base import Tool
from stepwell.core.tools.documents import read_document
from stepwell.core.tools.mcp import mcp_tools
from stepwell.core.tools.openapi import operations
from stepwell.db.database import Database, Sql
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.tools import store

_MOST_CACHED = 32
_cache: dict[Hashable, Mapping[str, Tool]] = {}
"""The parsed tools of recently used toolsets, since a large document takes a second to parse.

The key changes with anything that the tools do.
"""


async def known_tools(sql: Sql, stored: Stored) -> Mapping[str, Tool] | None:
    """Return a toolset's tools by their full names, or None if its URL has not been read yet."""
    toolset, read_at = stored.read_as(Toolset), None
    if url := toolset.source_url:
        state = await store.state(sql, stored.id, url)
        if not (read_at := state.read_at if state else None):
            return None
    # The version will not do, since a save that is rolled back leaves it for the next.
    key = (stored.id, stored.updated_at, read_at)
    if (tools := _cache.pop(key, None)) is None:
        listing = await store.listing(sql, stored.id, url) if url else None
        if url and not listing:
            return None
        tools = await asyncio.to_thread(_tools_in, toolset, listing)
    _cache[key] = tools
    if len(_cache) > _MOST_CACHED:
        del _cache[next(iter(_cache))]
    return tools


def _tools_in(toolset: Toolset, listing: str | None) -> dict[str, Tool]:
    read: Json = listing and json.loads(listing)
    tools: Iterable[Tool]
    if toolset.openapi:
        tools = operations(toolset.name, read or read_document(toolset.openapi.document))
    else:
        tools = mcp_tools(toolset.name, read)
    return {tool.name: tool for tool in tools}


def explain_missing(name: str, toolset: str, tools: Iterable[str]) -> str:
    return f'"{toolset}" has no tool "{name}".{suggest(name, tools)}'


async def toolset_holding(db: Database, tool: str) -> str | None:
    """Name the toolset in which to look for a tool, or return None if it must be installed."""
    reference = toolset_reference(tool)
    if reference and reference.is_optional:
        async with db.connection() as sql:
            stored = await definitions.find(sql, Kind.TOOLSET, reference.name)
        if not stored or stored.deleted_at:
            return None
    return reference.name if reference else None
