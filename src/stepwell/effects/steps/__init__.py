"""What steps do outside their run. What they take is in `stepwell.core.steps`."""

from collections.abc import Awaitable, Callable
from typing import Any

from stepwell.core.steps.base import Result
from stepwell.effects.steps import code, database, project, tool
from stepwell.effects.steps.call import StepCall

PERFORMERS: dict[str, Callable[[Any, StepCall], Awaitable[Result]]] = {
    "code": code.perform,
    "database": database.perform,
    "project": project.perform,
    "tool": tool.perform,
}
