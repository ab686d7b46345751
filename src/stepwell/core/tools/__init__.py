"""The inputs that tools take. What they do is in `stepwell.effects.tools`."""

from stepwell.core.tools.base import ToolInput
from stepwell.core.tools.http import HttpInput

TOOL_INPUTS: dict[str, type[ToolInput]] = {"http": HttpInput}
