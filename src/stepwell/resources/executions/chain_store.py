"""Finds the chain behind an execution, and counts how often those from one root go round."""

from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from stepwell.core.cause import Chain
from stepwell.core.incidents import IncidentCause
from stepwell.db.database import Sql
from stepwell.db.rows import Row
from stepwell.resources.executions.store import DELIVERIES, EVENTS, JOBS, RUNS


@dataclass(frozen=True)
class Link(Row):
    """An execution of any kind, with only the columns that tell its chain."""

    QUERY = " UNION ALL ".join(
        f"SELECT id, definition_id, chain FROM {kind.table} WHERE id = $1"
        for kind in (RUNS, JOBS, DELIVERIES, EVENTS)
    )

    id: UUID
    definition_id: UUID | None
    chain: Chain | None


async def find_link(sql: Sql, id_: UUID) -> Link | None:
    return await Link.first(sql, Link.QUERY, id_)


async def count_reentry(sql: Sql, root_id: UUID) -> int:
    """Count one more re-entry into this root's chain, and return the total.

    Branches take turns on the row, so none of them overshoots the limit.
    """
    reentries: int = await sql.fetchval(
        """
        INSERT INTO cycle_counts AS c (root_id) VALUES ($1) ON CONFLICT (root_id)
        DO UPDATE SET reentries = c.reentries + 1, last_at = now() RETURNING reentries
        """,
        root_id,
    )
    return reentries


async def drop_old_counts(sql: Sql) -> None:
    await sql.execute("DELETE FROM cycle_counts WHERE last_at < now() - interval '90 days'")


def has_handler_incident(table: str) -> str:
    """Return an expression for whether the definition of a table's row is a failing handler.

    The statement that ends a run or a job returns it, which spares each of them a further one.
    """
    return f"""EXISTS (
        SELECT FROM incidents i JOIN definitions d USING (kind, name)
        WHERE d.id = {table}.definition_id
            AND i.cause = '{IncidentCause.HANDLER}' AND i.resolved_at IS NULL
    )"""


class Ended(NamedTuple):
    """The facts that are returned by the statement which ends a run or a job."""

    has_handler_incident: bool
