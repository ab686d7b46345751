"""The tools that teach a model to write definitions."""

import asyncio
import re
from functools import cache
from typing import Literal

from stepwell.api.mcp.tool import Cursor, McpTool, ToolContext, window
from stepwell.authoring.designer.briefing import briefing
from stepwell.core.base_definition import NAME_PATTERN
from stepwell.core.definitions.kinds import MODELS
from stepwell.core.definitions.validation import DEFINITION
from stepwell.core.errors import NotFound
from stepwell.core.jsonvalue import Json, to_text
from stepwell.core.phrases import suggest
from stepwell.resources.tools import service as tools

_REFERENCE = re.compile(r'"#/\$defs/([^"]+)"')
_STEPS = {"type": "array", "description": "Steps. Each type has a schema of its own."}


class GetGuide(McpTool):
    """Read this before writing an automation. It explains triggers, steps, variables and
    conditions, and lists the tools, connections, databases, agents, job templates and secrets
    that you may use."""

    tool_name = "get_guide"

    async def answer(self, context: ToolContext) -> Json:
        return await briefing(context.backend, context.caller)


class GetSchema(McpTool):
    """Get the JSON Schema of a kind of definition, a step type, or a tool step's arguments."""

    tool_name = "get_schema"

    of: Literal["kind", "step", "tool"]
    name: str
    """A name such as Database, for_each or http. `TOOLSET.*` lists the tools of a toolset."""
    cursor: Cursor = None

    async def answer(self, context: ToolContext) -> Json:
        name = self.name[:1000]
        if self.of != "tool":
            return await asyncio.to_thread(_schema_of, self.of, name)
        if not name.endswith(".*") or not re.fullmatch(NAME_PATTERN, name[:-2]):
            return await tools.get(context.backend, context.caller, name)
        page = await tools.list_tools(
            context.backend, context.caller, name[:-2], window(self.cursor, 100)
        )
        items = {each.name: each.description[:200] for each in page.items}
        return {"tools": items, "nextCursor": page.next_cursor}


def without_titles(schema: Json) -> Json:
    """Return a JSON Schema without its titles, which only repeat the keys."""
    if isinstance(schema, list):
        return list(map(without_titles, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: without_titles(member)
        for key, member in schema.items()
        if key != "title" or not isinstance(member, str)
    }


@cache
def _models() -> dict[str, Json]:
    models: dict[str, Json] = without_titles(DEFINITION.json_schema()["$defs"])
    for model in models.values():
        if "steps" in model.get("properties", ()):
            model["properties"]["steps"] = _STEPS
    return models


def _schema_of(sort: str, name: str) -> Json:
    models = _models()
    known = {model.__name__: models[model.__name__] for model in MODELS}
    if sort == "step":
        steps = (model for key, model in models.items() if key.endswith("Step"))
        known = {model["properties"]["type"]["const"]: model for model in steps}
    if name not in known:
        raise NotFound(f'There is no {sort} "{name}".{suggest(name, known)}')
    needed: dict[str, Json] = {}
    while missing := set(_REFERENCE.findall(to_text([known[name], needed]))) - needed.keys():
        needed |= {key: models[key] for key in sorted(missing)}
    return {**known[name], "$defs": needed}


TOOLS = (GetGuide, GetSchema)
