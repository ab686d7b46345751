"""Hiding a row and bringing it back, in any table with `id` and `deleted_at`."""

from uuid import UUID

from stepwell.db.database import Sql


async def set_deleted(
    sql: Sql, table: str, id_: UUID, is_deleted: bool, *more_assignments: str
) -> bool:
    """Mark a row as deleted or restore it, and tell whether that changed it."""
    assignments = ", ".join(["deleted_at = CASE WHEN $2 THEN now() END", *more_assignments])
    query = f"""
        UPDATE {table} SET {assignments} WHERE id = $1 AND (deleted_at IS NULL) = $2 RETURNING 1
    """
    return bool(await sql.fetch(query, id_, is_deleted))
