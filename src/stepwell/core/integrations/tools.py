"""The tools that need no definition: Stepwell's own, and those of integrations and plug-ins.

Where several have one name, an installed package's comes first, then a toolset's, and then that of
a shipped integration. Nothing replaces Stepwell's own.
"""

import re
from functools import cache
from importlib.metadata import EntryPoint
from inspect import iscoroutinefunction

from stepwell.core.access import Action, Kind, Resource
from stepwell.core.base_definition import Reference
from stepwell.core.errors import Failure, Problem
from stepwell.core.integrations.discovery import (
    ReplaceableProblem,
    entry_points_in,
    explain_broken,
    registry,
)
from stepwell.core.phrases import suggest
from stepwell.core.tools.base import DeclaredTool, Tool, ToolInput
from stepwell.core.tools.http import PagedHttpInput
from stepwell.core.tools.starting import EventInput, WebhookInput

ENTRY_POINT_GROUP = "stepwell.tools"

_INPUTS: dict[str, type[ToolInput]] = {
    "http": PagedHttpInput,
    "webhook.send": WebhookInput,
    "event.publish": EventInput,
}
BUILT_IN = {name: DeclaredTool(name, model) for name, model in _INPUTS.items()}
_BUILT_IN_PREFIXES = frozenset(name.partition(".")[0] for name in BUILT_IN)

_QUALIFIED = re.compile(r"(\w[\w-]{0,99})\.\w[\w.-]*", re.ASCII)


def prefix_of(name: str) -> str | None:
    """Return what precedes the first dot, if an integration or a toolset could have this tool."""
    match = _QUALIFIED.fullmatch(name)
    return match[1] if match and match[1] not in _BUILT_IN_PREFIXES else None


def toolset_of(name: str) -> str | None:
    """Return the name of the toolset that holds this tool, provided that the toolset exists."""
    if not (prefix := prefix_of(name)) or name in _plugins():
        return None
    loaded = registry().tools.get(name)
    return None if loaded and not loaded.is_shipped else prefix


def is_installed_prefix(prefix: str) -> bool:
    """Say whether an integration answers for the prefix where no toolset has it as its name."""
    found = registry()
    shipped = {prefix_of(name) for name, each in found.tools.items() if each.is_shipped}
    return prefix in shipped or prefix in found.broken


def toolset_reference(name: str) -> Reference | None:
    """Return the reference that a definition makes by naming this tool under its key `tool`."""
    if not (toolset := toolset_of(name)):
        return None
    is_optional = is_installed_prefix(toolset)
    return Reference(("tool",), Kind.TOOLSET, toolset, Action.RUN, is_optional=is_optional)


def unless_replaced(name: str, problem: Problem) -> Problem:
    """Mark a mistake in using an installed tool as void if a toolset takes the tool's place."""
    toolset = toolset_of(name)
    return ReplaceableProblem.of(problem, Resource(Kind.TOOLSET, toolset)) if toolset else problem


def installed_names() -> list[str]:
    return list({**BUILT_IN, **registry().tools, **_plugins()})


def explain_unknown(name: str) -> str:
    return f'unknown tool "{name[:200]}".{suggest(name, installed_names())}'


def installed_tool(name: str) -> DeclaredTool | None:
    """Return the tool, whether or not a toolset replaces it. Raises Failure if it is broken."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in _plugins() or name in registry().tools:
        return _load(name)
    if cause := registry().broken.get(name.partition(".")[0]):
        raise Failure("broken_plugin", cause, is_permanent=True)
    return None


def connection_mismatch(tool: Tool, kind: str | None) -> str | None:
    """Say why a tool cannot be called with a connection of this kind, or with none."""
    need = tool.connection_need
    if kind is None:
        return None if need in ("none", "optional") else f'{tool.name} needs a "connection".'
    if need == "none":
        return f'{tool.name} takes no "connection".'
    if need in ("http", "optional"):
        return None if kind == "http" else f'{tool.name} cannot use a connection with "{kind}".'
    return None if kind == need else f'{tool.name} needs a connection with "{need}".'


@cache
def _plugins() -> dict[str, EntryPoint]:
    """Return the entry points of single tools, each of which is imported only when it is used."""
    return {each.name: each for each in entry_points_in(ENTRY_POINT_GROUP)}


@cache
def _load(name: str) -> DeclaredTool:
    entry = _plugins().get(name)
    try:
        if not prefix_of(name):
            raise ValueError("its name must be PREFIX.NAME, with a prefix of its own")
        model = entry.load() if entry else registry().tools[name].integration.tools[name]
        if not (issubclass(model, ToolInput) and iscoroutinefunction(getattr(model, "run", None))):
            raise TypeError("it must be a subclass of ToolInput with an `async def run`")
        tool = DeclaredTool(name, model)
        if tool.connection_need not in ("none", "optional", "http", *registry().connections):
            raise ValueError(f'no integration adds the connection "{tool.connection_need}"')
        tool.schema  # noqa: B018 - a type that JSON Schema cannot describe shows here
    except (Exception, SystemExit) as error:
        source = entry.value if entry else registry().tools[name].source
        message = explain_broken("tool", name, source, error)
        raise Failure("broken_plugin", message, is_permanent=True) from None
    return tool
