"""What saving a definition calls for, by its kind. Any mistake rolls it all back."""

from stepwell.authoring.checks import tools, versions
from stepwell.authoring.checks.agents import agent_problems
from stepwell.authoring.checks.steps import steps_problems
from stepwell.core.access import Kind, Principal
from stepwell.core.definitions.agent import Agent
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Problem
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.change import Change
from stepwell.resources.databases.migrating import migrate
from stepwell.resources.definitions import store
from stepwell.resources.definitions.store import Stored


async def kind_problems(
    change: Change, caller: Principal, old: Stored | None, new: Stored, *, allow_data_loss: bool
) -> list[Problem]:
    sql = change.sql
    match new.kind:
        case Kind.DATABASE:
            return await migrate(change, old, new, allow_data_loss=allow_data_loss)
        case Kind.CONNECTION | Kind.TOOLSET:
            return await tools.on_saved(change, caller, old, new)
        case Kind.AUTOMATION:
            problems = await versions.on_saved(sql, caller, old, new)
            if owner := active_principal(await store.get(sql, new.owner_id)):
                problems += await steps_problems(sql, owner, new.read_as(Automation))
            return problems
        case Kind.AGENT if owner := active_principal(await store.get(sql, new.owner_id)):
            return await agent_problems(sql, owner, new.read_as(Agent))
        case _:
            return []
