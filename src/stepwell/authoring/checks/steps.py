"""Checking an automation's steps against what exists now, and against its owner's rights."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepwell.authoring.checks import agents, tools
from stepwell.authoring.checks.approvers import approver_problems
from stepwell.core.access import Kind, Principal
from stepwell.core.base_definition import Reference
from stepwell.core.databases.definition import Database
from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import Forbidden, Problem
from stepwell.core.jsonvalue import Json
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.container import ContainerStep, located
from stepwell.db.database import Sql
from stepwell.resources.definitions import rights, store

STARTED_KINDS = (Kind.AUTOMATION, Kind.JOB_TEMPLATE, Kind.AGENT)
"""The kinds that an owner starts with its administrative roles, as it would by a schedule."""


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
        account = owner if reference.kind in STARTED_KINDS else owner.as_executor()
        account.require(reference.action, target.resource)
    except Forbidden as refusal:
        return f"Its owner {refusal}"
    return None


async def _own_problems(sql: Sql, owner: Principal, step: BaseStep) -> list[Problem]:
    problems = await step.problems_in(_Installation(sql, owner))
    if isinstance(step, ContainerStep) and step.bars_agents:
        problems += await agents.called_problems(sql, step)
    return problems


@dataclass(frozen=True)
class _Installation:
    """Answers a step's questions about what exists, within the transaction that saves it."""

    sql: Sql
    owner: Principal

    async def database(self, name: str) -> Database | None:
        stored = await store.find(self.sql, Kind.DATABASE, name)
        return stored.read_as(Database) if stored else None

    async def approver_problems(self, names: Sequence[str]) -> list[Problem]:
        return await approver_problems(self.sql, names)

    async def tool_problems(
        self, tool: str, connection: str | None, arguments: dict[str, Json]
    ) -> list[Problem]:
        return await tools.call_problems(self.sql, self.owner, tool, connection, arguments)
