"""Checking that a version of an automation can run, above all the `activeVersion`."""

import asyncio
import json

from stepwell.authoring.checks.replacing import replacements
from stepwell.authoring.checks.steps import steps_problems
from stepwell.core.access import Principal
from stepwell.core.definitions.automation import Automation
from stepwell.core.definitions.validation import check
from stepwell.core.errors import Forbidden, NotFound, Problem
from stepwell.core.versions import DRAFT
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.versions import store
from stepwell.resources.versions.saving import point_alias, save_version
from stepwell.resources.versions.store import Revision

_KEY = ("activeVersion",)


async def problems_now(sql: Sql, stored: Stored, revision: Revision) -> list[Problem]:
    """Check a version against the present definitions and tools, and its owner's rights."""
    checked = await asyncio.to_thread(check, [json.loads(revision.spec)], await replacements(sql))
    problems = [
        Problem(each.location[1:], each.message, each.is_warning) for each in checked.problems
    ]
    if not (owner := active_principal(await definitions.get(sql, stored.owner_id))):
        return [
            *problems,
            Problem(("owner",), f'its owner "{stored.owner}" is disabled or deleted.'),
        ]
    if checked.is_valid:
        try:
            problems += await steps_problems(
                sql, owner, definitions.parse(revision.spec, Automation)
            )
        except Forbidden as refusal:
            problems.append(Problem(("owner",), str(refusal)))
    return problems


async def version_problems(sql: Sql, stored: Stored, *, is_new: bool = False) -> list[Problem]:
    """Check the active version. Unless it was just chosen, its mistakes are only warnings."""
    try:
        active = await store.revision_of(sql, stored, None)
    except NotFound as missing:
        return [Problem(_KEY, str(missing))]
    await _link(sql, stored, active)
    if active.spec == stored.spec:
        return []
    return [
        Problem(_KEY, f"version {active.number} cannot run now: {each.message}", not is_new)
        for each in await problems_now(sql, stored, active)
        if not each.is_warning
    ]


async def on_saved(sql: Sql, caller: Principal, old: Stored | None, new: Stored) -> list[Problem]:
    """Check the `activeVersion` of an automation that was just saved.

    An automation with no versions gets its first, so that one file applies to any instance.
    """
    wanted = new.read_as(Automation).active_version
    if wanted in (None, DRAFT):
        return []
    if (isinstance(wanted, str) or wanted == 1) and not await store.latest(sql, new.id):
        await save_version(sql, caller, new, "Saved when activeVersion first named it.")
        if isinstance(wanted, str):
            await point_alias(sql, caller, new, wanted, 1)
        return [Problem(_KEY, "it has no versions, so this draft becomes version 1.", True)]
    is_new = not old or old.read_as(Automation).active_version != wanted
    problems = await version_problems(sql, new, is_new=is_new)
    if not is_new:
        message = f"the draft changes, and runs still take the steps of activeVersion: {wanted}."
        problems.append(Problem(_KEY, message, is_warning=True))
    return problems


async def _link(sql: Sql, stored: Stored, active: Revision) -> None:
    """Store the references of both the draft and the active version.

    Changing what the active version uses changes what runs, even if the draft has dropped it.
    """
    targets = [
        await definitions.find(sql, reference.kind, reference.name)
        for spec in {stored.spec, active.spec}
        for reference in definitions.parse(spec, Automation).references()
    ]
    await definitions.set_references(sql, stored.id, [each.id for each in targets if each])
