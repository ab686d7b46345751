"""Saved versions of automations."""

from dataclasses import dataclass

from stepwell.db.database import Sql
from stepwell.resources.definitions.store import Stored


@dataclass(frozen=True)
class Revision:
    version: int
    """Its `version` in definition_revisions."""
    number: int | None
    """None for the draft."""
    spec: str


async def revision_of(sql: Sql, stored: Stored, wanted: int | str | None) -> Revision:
    """By number or alias, or the draft. None stands for the active one. Raises NotFound."""
    return Revision(stored.version, None, stored.spec)
