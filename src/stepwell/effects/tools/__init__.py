"""What tools do. The inputs that they take are in `stepwell.core.tools`."""

from collections.abc import Awaitable, Callable
from typing import Any

from stepwell.core.jsonvalue import Json
from stepwell.effects.tools.base import ToolCall
from stepwell.effects.tools.http import call_http

TOOLS: dict[str, Callable[[Any, ToolCall], Awaitable[list[Json]]]] = {"http": call_http}
