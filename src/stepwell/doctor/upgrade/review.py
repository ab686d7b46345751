"""Naming the stored definitions that a change in CHANGELOG.md is likely to touch."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from stepwell.core.access import Resource
from stepwell.core.base_definition import BaseDefinition
from stepwell.core.definitions.validation import standing
from stepwell.core.phrases import count
from stepwell.db.migrate import applied_at
from stepwell.doctor.findings import Caution
from stepwell.doctor.upgrade import secrets, steps, subscriptions, triggers, variables
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store
from stepwell.resources.definitions.store import Stored

_FIRST_MIGRATION_OF_RELEASE = 10
_REVIEW_PERIOD = timedelta(days=30)
_CHECKS = [
    check for area in (secrets, steps, subscriptions, triggers, variables) for check in area.CHECKS
]
_HAZARDS = (steps.loops_that_page,)
"""These checks find what is likely to be wrong in a definition of any age."""


async def definitions(backend: Backend) -> str:
    """Review the stored definitions. This works before `stepwell migrate`, to prepare for it."""
    async with backend.db.connection() as sql:
        if not await applied_at(sql, 1):
            return "There are none yet."
        upgraded_at = await applied_at(sql, _FIRST_MIGRATION_OF_RELEASE) or datetime.now(UTC)
        stored = await store.all_live(sql)
    defined = {Resource(each.kind, each.name) for each in stored}
    is_recent = datetime.now(UTC) - upgraded_at < _REVIEW_PERIOD
    notes = await asyncio.to_thread(
        lambda: [
            f"{each.resource}: {note}"
            for each in stored
            for note in _notes_on(
                each, defined, is_older=is_recent and each.updated_at < upgraded_at
            )
        ]
    )
    if notes:
        raise Caution(
            "\n".join(notes),
            "CHANGELOG.md describes the changes. A note about one goes once its definition is "
            f"saved with an edit, or {_REVIEW_PERIOD.days} days after the upgrade.",
        )
    return f"Nothing needs a look, among {count(len(stored), 'definition')}."


def _notes_on(stored: Stored, defined: set[Resource], *, is_older: bool) -> Iterator[str]:
    definition = stored.read_as(BaseDefinition)
    for problem in standing(definition.problems(), defined):
        if is_older or not problem.is_warning:
            yield f"At {'.'.join(map(str, problem.location))}, {problem.message}"
    for check in _CHECKS if is_older else _HAZARDS:
        yield from check(definition)
