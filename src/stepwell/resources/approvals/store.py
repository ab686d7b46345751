"""The waits that are for a person's decision."""

from uuid import UUID

import asyncpg

from stepwell.core.jsonvalue import Json
from stepwell.db.database import Sql

SELECT = """
    SELECT w.*, d.name AS automation, ARRAY(
        SELECT name FROM definitions WHERE id = ANY(w.approver_ids) ORDER BY name
    ) AS approvers
    FROM run_waits w JOIN runs r ON r.id = w.run_id JOIN definitions d ON d.id = r.definition_id
"""
IS_OPEN = "w.kind = 'approval' AND w.ended_at IS NULL AND (w.expires_at <= now()) IS NOT TRUE"


async def find(sql: Sql, id_: UUID) -> asyncpg.Record | None:
    return await sql.fetchrow(f"{SELECT} WHERE w.id = $1 AND w.kind = 'approval'", id_)


async def decide_if_open(sql: Sql, id_: UUID, decision: Json) -> bool:
    query = f"""
        UPDATE run_waits w SET decision = $2, ended_at = now()
        WHERE id = $1 AND {IS_OPEN} RETURNING 1
    """
    return bool(await sql.fetch(query, id_, decision))
