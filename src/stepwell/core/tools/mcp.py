"""Each tool of an MCP server as one of Stepwell's."""

from functools import cached_property

from stepwell.core.errors import Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import Tool
from stepwell.core.tools.openapi import operation_name
from stepwell.core.tools.schemas import SchemaBuilder, schema_problems


class McpTool(Tool):
    def __init__(self, toolset: str, listed: dict[str, Json]) -> None:
        """`listed` is an entry of the server's `tools/list`."""
        self.remote_name: str = listed["name"]
        self.name = f"{toolset}.{operation_name(self.remote_name)}"
        self.description = listed.get("description") or ""
        self._given = listed["inputSchema"]

    @cached_property
    def schema(self) -> dict[str, Json]:
        builder = SchemaBuilder(self._given)
        return builder.finish({**builder.clean(self._given), "type": "object"})

    def problems(self, arguments: dict[str, Json], *, has_variables: bool) -> list[Problem]:
        return schema_problems(self.schema, arguments, has_variables)
