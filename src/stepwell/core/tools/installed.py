"""The tools that need no definition: those built in, and those that Python packages add."""

import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import iscoroutinefunction

from stepwell.core.errors import Failure
from stepwell.core.phrases import suggest
from stepwell.core.tools.base import DeclaredTool, ToolInput
from stepwell.core.tools.http import PagedHttpInput
from stepwell.core.tools.instagram import InstagramInput
from stepwell.core.tools.mail import GmailInput, OutlookInput, SmtpInput
from stepwell.core.tools.slack import SlackInput
from stepwell.core.tools.starting import EventInput, WebhookInput

ENTRY_POINT_GROUP = "stepwell.tools"

_INPUTS: dict[str, type[ToolInput]] = {
    "http": PagedHttpInput,
    "smtp.send": SmtpInput,
    "gmail.send": GmailInput,
    "outlook.send": OutlookInput,
    "slack.post": SlackInput,
    "instagram.publish": InstagramInput,
    "webhook.send": WebhookInput,
    "event.publish": EventInput,
}
BUILT_IN = {name: DeclaredTool(name, model) for name, model in _INPUTS.items()}
BUILT_IN_PREFIXES = frozenset(name.partition(".")[0] for name in BUILT_IN)

_QUALIFIED = re.compile(r"(\w[\w-]{0,99})\.\w[\w.-]*", re.ASCII)


def prefix_of(name: str) -> str | None:
    """What precedes the first dot, if this could be the name of a plug-in's or a toolset's tool."""
    match = _QUALIFIED.fullmatch(name)
    return match[1] if match and match[1] not in BUILT_IN_PREFIXES else None


def toolset_of(name: str) -> str | None:
    """The toolset that must hold this tool, unless it is an installed one."""
    prefix = prefix_of(name)
    return None if prefix and name in plugins() else prefix


def explain_unknown(name: str) -> str:
    return f'unknown tool "{name[:200]}".{suggest(name, [*BUILT_IN, *plugins()])}'


@cache
def plugins() -> dict[str, EntryPoint]:
    """None is imported until it is asked for, so one that is broken harms only its own users."""
    return {each.name: each for each in entry_points(group=ENTRY_POINT_GROUP)}


def installed_tool(name: str) -> DeclaredTool | None:
    """Raises Failure for a plug-in that is broken."""
    return BUILT_IN.get(name) or (_load(name) if name in plugins() else None)


@cache
def _load(name: str) -> DeclaredTool:
    entry = plugins()[name]
    try:
        if not prefix_of(name):
            raise ValueError("its name must be PREFIX.NAME, with a prefix of its own")
        model = entry.load()
        if not (issubclass(model, ToolInput) and iscoroutinefunction(getattr(model, "run", None))):
            raise TypeError("it must be a subclass of ToolInput with an `async def run`")
        tool = DeclaredTool(name, model)
        tool.schema  # noqa: B018 - a type that JSON Schema cannot describe shows here
    except (Exception, SystemExit) as error:
        raise Failure(
            "broken_plugin",
            f'The tool "{name}" cannot be loaded from {entry.value}: '
            f"{type(error).__name__}: {error}. Its package needs mending.",
            is_permanent=True,
        ) from None
    return tool
