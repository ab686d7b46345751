"""Building and running queries whose conditions are chosen by a request."""

from collections.abc import Mapping
from typing import Any

import asyncpg

from stepwell.db.database import Sql


def conditions(where: Mapping[str, Any], first: int = 1) -> tuple[str, list[Any]]:
    """Return the text of a WHERE clause, and its arguments.

    `where` maps conditions, with `$` for the argument, to arguments. None drops a condition.
    """
    given = {condition: value for condition, value in where.items() if value is not None}
    numbered = [each.replace("$", f"${number}") for number, each in enumerate(given, start=first)]
    return " AND ".join(numbered) or "true", list(given.values())


async def fetch_planned(sql: Sql, query: str, *arguments: object) -> list[asyncpg.Record]:
    """Run a query with a plan made for these arguments.

    A plan that is kept from a common status is slow for a rare one.
    """
    return await (await sql.prepare(query)).fetch(*arguments)
