"""A user's provider or toolset takes the place of an installed one that has its name."""

from contextlib import suppress

from stepwell.core.access import Kind, Principal, Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.errors import NotFound
from stepwell.core.integrations.tools import is_installed_prefix
from stepwell.core.triggers.providers import installed_provider_names
from stepwell.db.database import Sql
from stepwell.resources.definitions import store
from stepwell.resources.definitions.store import Stored
from stepwell.resources.versions.store import revision_of


async def replacements(sql: Sql) -> list[Resource]:
    """List the stored providers and toolsets, any of which may replace an installed one."""
    return [
        Resource(kind, each.name)
        for kind in (Kind.PROVIDER, Kind.TOOLSET)
        for each in (await store.resources(sql, kind)).values()
    ]


async def take_over(sql: Sql, caller: Principal, new: Stored) -> None:
    """Let a definition that was just created or restored replace an installed one of its name.

    Every account's automations would send it what they meant for the installed one, including
    tokens, so this is an administrator's decision. Raises Forbidden.
    """
    is_replacement = (new.kind is Kind.PROVIDER and new.name in installed_provider_names()) or (
        new.kind is Kind.TOOLSET and is_installed_prefix(new.name)
    )
    if not is_replacement:
        return
    caller.require_instance_admin(
        f'replace the installed "{new.name}" for everyone. Or give the {new.kind.noun} another name'
    )
    # From here on, changing it takes the right to act as the owners of those that name it.
    for user in await store.all_live(sql):
        named = await _named_by(sql, user)
        if (new.kind, new.name) in named:
            targets = [await store.find(sql, kind, name) for kind, name in named]
            await store.set_references(sql, user.id, [each.id for each in targets if each])


async def _named_by(sql: Sql, stored: Stored) -> set[tuple[Kind, str]]:
    """List what a definition refers to, in its draft and in its active version."""
    specs = {stored.spec}
    if stored.kind is Kind.AUTOMATION:
        with suppress(NotFound):
            specs.add((await revision_of(sql, stored, None)).spec)
    return {
        (reference.kind, reference.name)
        for spec in specs
        for reference in store.parse(spec, BaseDefinition).references()
    }
