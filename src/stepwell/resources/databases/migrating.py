from stepwell.core.errors import Problem
from stepwell.resources.definitions.store import Stored
from stepwell.resources.executions.change import Change


async def migrate(
    change: Change, old: Stored | None, new: Stored, *, allow_data_loss: bool
) -> list[Problem]:
    """Bring the table in line with a definition that was just saved."""
    return []
