"""Stores automations' saved versions and their aliases. Writers hold the lock on definitions."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from stepwell.core.definitions.automation import Automation
from stepwell.core.errors import NotFound
from stepwell.core.phrases import suggest
from stepwell.core.versions import DRAFT
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row
from stepwell.resources.definitions.store import Stored


@dataclass(frozen=True)
class Revision(Row):
    """An automation as it is in one of its versions, or in its draft."""

    QUERY = """
        SELECT r.version, v.number, r.spec::text
        FROM automation_versions v
        JOIN definition_revisions r ON (r.definition_id, r.version) = (v.definition_id, v.revision)
    """

    version: int
    """The `version` of its row in definition_revisions."""
    number: int | None
    """The number of the saved version, or None for the draft."""
    spec: str


@dataclass(frozen=True)
class VersionRow(Row):
    """A saved version of an automation, with the aliases that name it."""

    QUERY = """
        SELECT v.number, v.note, v.saved_by, v.created_at, ARRAY(
            SELECT alias FROM version_aliases a
            WHERE (a.definition_id, a.number) = (v.definition_id, v.number) ORDER BY alias
        ) AS aliases
        FROM automation_versions v
    """

    number: int
    note: str | None
    saved_by: str
    created_at: datetime
    aliases: list[str]


async def revision_of(sql: Sql, stored: Stored, wanted: int | str | None) -> Revision:
    """Find a version, alias or draft. None stands for the active version. Raises NotFound."""
    wanted = wanted or stored.read_as(Automation).active_version or DRAFT
    if wanted == DRAFT:
        return Revision(stored.version, None, stored.spec)
    revision = await Revision.first(
        sql,
        f"""
        {Revision.QUERY}
        WHERE v.definition_id = $1 AND v.number = coalesce(
            $2, (SELECT number FROM version_aliases WHERE definition_id = $1 AND alias = $3)
        )
        """,
        stored.id,
        *((wanted, None) if isinstance(wanted, int) else (None, wanted)),
    )
    if not revision:
        raise NotFound(await explain_missing(sql, stored, wanted))
    return revision


async def explain_missing(sql: Sql, stored: Stored, wanted: int | str) -> str:
    subject = f'The automation "{stored.name}"'
    if isinstance(wanted, str):
        return f'{subject} has no alias "{wanted}".{suggest(wanted, await aliases(sql, stored.id))}'
    newest = await latest(sql, stored.id)
    advice = f"The newest is {newest}." if newest else "None has been saved yet."
    return f"{subject} has no version {wanted}. {advice}"


async def latest(sql: Sql, id_: UUID) -> int | None:
    number: int | None = await sql.fetchval(
        "SELECT max(number) FROM automation_versions WHERE definition_id = $1", id_
    )
    return number


async def add(sql: Sql, stored: Stored, note: str | None, saved_by: str) -> int:
    """Save the draft as a new version, and return its number."""
    number = (await latest(sql, stored.id) or 0) + 1
    await sql.execute(
        """
        INSERT INTO automation_versions (definition_id, number, revision, note, saved_by)
        VALUES ($1, $2, $3, $4, $5)
        """,
        stored.id,
        number,
        stored.version,
        note,
        saved_by,
    )
    return number


async def page(sql: Sql, id_: UUID, window: Window) -> Page[VersionRow]:
    return await page_of(sql, VersionRow, {"definition_id = $": id_}, window, position="number")


async def aliases(sql: Sql, id_: UUID) -> dict[str, int]:
    rows = await sql.fetch(
        "SELECT alias, number FROM version_aliases WHERE definition_id = $1 ORDER BY alias", id_
    )
    return {row["alias"]: row["number"] for row in rows}


async def point(sql: Sql, id_: UUID, alias: str, number: int) -> None:
    await sql.execute(
        """
        INSERT INTO version_aliases VALUES ($1, $2, $3)
        ON CONFLICT (definition_id, alias) DO UPDATE SET number = $3
        """,
        id_,
        alias,
        number,
    )


async def remove_alias(sql: Sql, id_: UUID, alias: str) -> int | None:
    """Remove an alias, and return the version that it named, if there was one."""
    number: int | None = await sql.fetchval(
        "DELETE FROM version_aliases WHERE definition_id = $1 AND alias = $2 RETURNING number",
        id_,
        alias,
    )
    return number
