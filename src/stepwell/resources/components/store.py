"""The numbered versions of components. A version is never changed."""

from dataclasses import dataclass
from uuid import UUID

from stepwell.db.database import Sql


@dataclass(frozen=True)
class Version:
    component_id: UUID
    number: int
    source: str


async def version(sql: Sql, component_id: UUID, number: int | None) -> Version | None:
    """With no number, the active one."""
    row = await sql.fetchrow(
        """
        SELECT number, source FROM component_versions
        WHERE component_id = $1 AND number = coalesce($2, number) ORDER BY number DESC LIMIT 1
        """,
        component_id,
        number,
    )
    return Version(component_id, row["number"], row["source"].decode()) if row else None


async def add_if_changed(sql: Sql, component_id: UUID, source: str) -> None:
    latest = await version(sql, component_id, None)
    if latest is None or latest.source != source:
        await sql.execute(
            "INSERT INTO component_versions (component_id, number, source) VALUES ($1, $2, $3)",
            component_id,
            latest.number + 1 if latest else 1,
            source.encode(),
        )
