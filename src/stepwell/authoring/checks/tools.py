"""Checking what tool steps, connections and toolsets need of their owners and of each other."""

import asyncio

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.connection import Connection
from stepwell.core.definitions.toolset import Toolset
from stepwell.core.errors import Failure, Problem
from stepwell.core.integrations.tools import connection_mismatch, installed_tool, toolset_of
from stepwell.core.jsonvalue import Json
from stepwell.core.tools.base import Tool
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.change import Change
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.secrets import store as secrets
from stepwell.resources.tools.listings import explain_missing, known_tools


async def call_problems(
    sql: Sql, owner: Principal, name: str, connection: str | None, arguments: dict[str, Json]
) -> list[Problem]:
    """Check a step against the toolset and the connection that it names, which exist."""
    prefix = toolset_of(name)
    stored = await definitions.find(sql, Kind.TOOLSET, prefix) if prefix else None
    if not stored or stored.deleted_at:
        try:
            tool = installed_tool(name)
        except Failure as failure:
            return [Problem(("tool",), str(failure))]
        return await _connection_problems(sql, owner, connection, tool)
    connection = connection or stored.read_as(Toolset).connection
    if (tools := await known_tools(sql, stored)) is None:
        message = f'the tools of "{prefix}" have not been read yet, so this is checked as it runs.'
        warning = Problem(("tool",), message, is_warning=True)
        return [warning, *await _connection_problems(sql, owner, connection, None)]
    if name not in tools:
        return [Problem(("tool",), explain_missing(name, stored.name, tools))]
    problems = await asyncio.to_thread(tools[name].problems, arguments, has_variables=True)
    return [
        *(each.under("with") for each in problems),
        *await _connection_problems(sql, owner, connection, tools[name]),
    ]


async def _connection_problems(
    sql: Sql, owner: Principal, name: str | None, tool: Tool | None
) -> list[Problem]:
    if not (stored := name and await definitions.find(sql, Kind.CONNECTION, name)):
        return []
    if not owner.as_executor().may(Action.RUN, stored.resource):
        message = f'Its owner "{owner.name}" needs the grant connection:{name}:run.'
        return [Problem(("connection",), message)]
    cause = connection_mismatch(tool, stored.read_as(Connection).protocol) if tool else None
    return [Problem(("connection",), cause)] if cause else []


async def on_saved(
    change: Change, caller: Principal, old: Stored | None, new: Stored
) -> list[Problem]:
    """Check a connection or a toolset that was just saved."""
    if not (owner := active_principal(await definitions.get(change.sql, new.owner_id))):
        return []
    if new.kind is Kind.CONNECTION:
        return await _secret_problems(change.sql, owner.as_executor(), new.read_as(Connection))
    toolset = new.read_as(Toolset)
    if not toolset.source_url:
        return []
    await Errand.READ_TOOLSET.send(change, new.id)
    return await _connection_problems(change.sql, owner, toolset.connection, None)


async def _secret_problems(sql: Sql, owner: Principal, connection: Connection) -> list[Problem]:
    """Check that the owner may use each secret that a connection names.

    A secret must exist already, or a credential pasted in place of its name would be stored.
    """
    return [
        Problem(
            location,
            f'"{location[-1]}" must be the name of a secret that "{owner.name}" owns or is '
            "granted. Store the value first, with: stepwell secret set NAME",
        )
        for location, name in connection.secret_names.items()
        if not await secrets.find_usable(sql, owner, name)
    ]
