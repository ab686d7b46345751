"""Checking that the approvers whom a definition names exist."""

from collections.abc import Sequence

from stepwell.core.access import Kind
from stepwell.core.errors import Problem
from stepwell.core.variables.syntax import holds_variable
from stepwell.db.database import Sql
from stepwell.resources.definitions import store


async def approver_problems(sql: Sql, names: Sequence[str]) -> list[Problem]:
    users = {each.name for each in (await store.resources(sql, Kind.USER)).values()}
    return [
        Problem(("approvers", index), f'there is no user "{name}".')
        for index, name in enumerate(names)
        if name not in users and not holds_variable(name)
    ]
