from stepwell.core.errors import Problem
from stepwell.db.database import Sql
from stepwell.resources.definitions.store import Stored


async def version_problems(sql: Sql, stored: Stored) -> list[Problem]:
    """For an automation that was just saved."""
    return []
