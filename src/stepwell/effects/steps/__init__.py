"""What steps do outside their run. What they take is in `stepwell.core.steps`."""

from collections.abc import Awaitable, Callable
from typing import Any

from stepwell.core.steps.base import Result
from stepwell.effects.steps import ai, approval, child, code, database, design, project, tool, wait
from stepwell.effects.steps.call import StepCall

PERFORMERS: dict[str, Callable[[Any, StepCall], Awaitable[Result]]] = {
    "agent": ai.perform_agent,
    "approval": approval.perform,
    "automation": child.perform,
    "code": code.perform,
    "database": database.perform,
    "design": design.perform,
    "job": child.perform,
    "project": project.perform,
    "router": ai.perform_router,
    "tool": tool.perform,
    "wait": wait.perform,
}
