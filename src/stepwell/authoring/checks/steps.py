"""An automation's steps against what exists now, and against its owner's rights."""

from stepwell.authoring.checks import agents, databases, tools
from stepwell.authoring.checks.approvers import approver_problems
from stepwell.core.access import Kind, Principal
from stepwell.core.base_definition import Reference
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Forbidden, Problem
from stepwell.core.steps.approval import ApprovalStep
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.container import ContainerStep, located
from stepwell.core.steps.database import DatabaseStep
from stepwell.core.steps.tool import ToolStep
from stepwell.db.database import Sql
from stepwell.resources.definitions import rights, store

_STARTED = (Kind.AUTOMATION, Kind.JOB_TEMPLATE, Kind.AGENT)
"""An owner starts these as it would by a schedule, with its administrative roles."""


async def steps_problems(sql: Sql, owner: Principal, automation: Automation) -> list[Problem]:
    problems: list[Problem] = []
    for at, step in located(automation.steps):
        found = [
            Problem(reference.location, mistake)
            for reference in step.references()
            if (mistake := await _reference_mistake(sql, owner, reference))
        ]
        problems += [each.under(*at) for each in found or await _own_problems(sql, owner, step)]
    return problems


async def _reference_mistake(sql: Sql, owner: Principal, reference: Reference) -> str | None:
    target = await store.find(sql, reference.kind, reference.name)
    if not target or target.deleted_at:
        if reference.is_optional:
            return None
        return await rights.explain_missing(sql, owner, reference.kind, reference.name)
    try:
        account = owner if reference.kind in _STARTED else owner.as_executor()
        account.require(reference.action, target.resource)
    except Forbidden as refusal:
        return f"Its owner {refusal}"
    return None


async def _own_problems(sql: Sql, owner: Principal, step: BaseStep) -> list[Problem]:
    match step:
        case DatabaseStep():
            return await databases.step_problems(sql, step)
        case ToolStep():
            return await tools.step_problems(sql, owner, step)
        case ContainerStep() if step.bars_agents:
            return await agents.called_problems(sql, step)
        case ApprovalStep():
            return await approver_problems(sql, step.approvers)
        case _:
            return []
