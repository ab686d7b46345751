from stepwell.core.errors import Problem
from stepwell.core.steps.database import DatabaseStep
from stepwell.db.database import Sql


async def step_problems(sql: Sql, step: DatabaseStep) -> list[Problem]:
    """Against the database as it is now, if it exists."""
    return []
