"""Finds effects that must never repeat, however many calls away they are."""

from collections.abc import Iterable

from stepwell.core.access import Kind
from stepwell.core.definitions.automation import Automation
from stepwell.core.steps.base import BaseStep
from stepwell.core.steps.container import walk
from stepwell.db.database import Sql
from stepwell.resources.definitions import store as definitions
from stepwell.resources.versions.store import revision_of


async def leads_to_a_guard(sql: Sql, steps: Iterable[BaseStep]) -> bool:
    """Tell whether any of these steps has `onInterrupt: fail`, or would call one that has."""
    reached, called = list(steps), set[str]()
    for step in reached:
        if step.on_interrupt == "fail":
            return True
        names = {each.name for each in step.references() if each.kind is Kind.AUTOMATION}
        for name in names - called:
            called.add(name)
            if stored := await definitions.find(sql, Kind.AUTOMATION, name):
                active = await revision_of(sql, stored, None)
                reached += walk(definitions.parse(active.spec, Automation).steps)
    return False
