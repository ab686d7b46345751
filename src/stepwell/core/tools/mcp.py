"""Each tool of an MCP server as one of Stepwell's."""

import zlib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import Tool
from stepwell.core.tools.openapi import operation_name
from stepwell.core.tools.schemas import SchemaBuilder, schema_problems


class McpTool(Tool):
    def __init__(self, name: str, listed: dict[str, Json]) -> None:
        """Make the tool from `listed`, which is an entry of the server's `tools/list`."""
        self.remote_name: str = listed["name"]
        self.name = name
        self.description = listed.get("description") or ""
        self._given = listed["inputSchema"]

    @cached_property
    def schema(self) -> dict[str, Json]:
        builder = SchemaBuilder(self._given)
        return builder.finish({**builder.clean(self._given), "type": "object"})

    def problems(self, arguments: dict[str, Json], *, has_variables: bool) -> list[Problem]:
        return schema_problems(self.schema, arguments, has_variables)


def mcp_tools(toolset: str, listing: list[dict[str, Json]]) -> Iterator[McpTool]:
    """Yield a server's tools.

    A name that had to be respelt never stands for another tool, in whatever order they come.
    """
    names = [operation_name(listed["name"]) or "tool" for listed in listing]
    uses = Counter(names)
    for name, listed in zip(names, listing, strict=True):
        is_ambiguous = uses[name] > 1 and name != listed["name"]
        suffix = (
            f"_{zlib.crc32(listed['name'].encode(errors='replace')):08x}" if is_ambiguous else ""
        )
        yield McpTool(f"{toolset}.{name}{suffix}", listed)
