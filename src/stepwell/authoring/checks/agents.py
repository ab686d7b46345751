"""Checking what agents, and the steps that lead to them, need of other definitions."""

from contextlib import suppress

from stepwell.authoring.checks.approvers import approver_problems
from stepwell.core.access import Kind, Principal
from stepwell.core.definitions.agent import Agent
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import NotFound, Problem
from stepwell.core.steps.container import ContainerStep, walk
from stepwell.db.database import Sql
from stepwell.resources.definitions import store as definitions
from stepwell.resources.secrets import store as secrets
from stepwell.resources.tools.listings import explain_missing, known_tools
from stepwell.resources.versions.store import revision_of


def missing_key(agent: Agent, owner: str) -> str:
    return (
        f'The agent "{agent.name}" has no API key. As "{owner}", run: '
        f"stepwell secret set {agent.key_secret}"
    )


async def agent_problems(sql: Sql, owner: Principal, agent: Agent) -> list[Problem]:
    problems = []
    if agent.key_secret and not await secrets.find_usable(
        sql, owner.as_executor(), agent.key_secret
    ):
        # One that is named must exist, or a key pasted in place of its name would be stored.
        problems.append(
            Problem(("apiKeySecret",), f'this must name a secret that "{owner.name}" may use.')
            if agent.api_key_secret
            else Problem(("model",), missing_key(agent, owner.name), is_warning=True)
        )
    for index, entry in enumerate(agent.tools):
        found = await approver_problems(sql, entry.approvers)
        if entry.tool and not entry.toolset:
            found += await _unknown_tool(sql, entry.tool)
        problems += [each.under("tools", index) for each in found]
    return problems


async def _unknown_tool(sql: Sql, name: str) -> list[Problem]:
    toolset = await definitions.find(sql, Kind.TOOLSET, name.partition(".")[0])
    if not toolset or toolset.deleted_at:
        return []
    if (tools := await known_tools(sql, toolset)) and name not in tools:
        return [Problem(("tool",), explain_missing(name, toolset.name, tools))]
    return []


async def called_problems(sql: Sql, step: ContainerStep) -> list[Problem]:
    """Look for AI steps in the automations that a step which bars them calls, at any depth."""
    names = [name for each in walk(step.steps) for name in each.referenced(Kind.AUTOMATION)]
    for name in names:
        if not (stored := await definitions.find(sql, Kind.AUTOMATION, name)):
            continue
        with suppress(NotFound):
            active = await revision_of(sql, stored, None)
            for each in walk(definitions.parse(active.spec, Automation).steps):
                if each.referenced(Kind.AGENT):
                    message = f'{step.bars_agents}, and this leads to one in "{name}".'
                    return [Problem((), message)]
                names += [
                    called for called in each.referenced(Kind.AUTOMATION) if called not in names
                ]
    return []
