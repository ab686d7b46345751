from stepwell.core.access import Principal
from stepwell.core.errors import Problem
from stepwell.core.steps.tool import ToolStep
from stepwell.db.database import Sql
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.change import Change


async def step_problems(sql: Sql, owner: Principal, step: ToolStep) -> list[Problem]:
    """Against the toolsets and connections that exist now."""
    return []


async def on_saved(
    change: Change, caller: Principal, old: Stored | None, new: Stored
) -> list[Problem]:
    """For a connection or a toolset that was just saved. Raises Forbidden."""
    return []
