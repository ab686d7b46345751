"""The ledger."""

from datetime import date
from uuid import UUID

import asyncpg

from stepwell.core.agents.transcript import Answer
from stepwell.core.definitions.agent import Agent
from stepwell.db.database import Sql

SELECT_ENTRIES = "SELECT * FROM credit_entries"


async def bill(
    sql: Sql, run: asyncpg.Record, address: str, request: int, agent: Agent, answer: Answer
) -> None:
    """In the transaction that records the answer."""
    await sql.execute(
        """
        WITH entry AS (
            INSERT INTO credit_entries (
                account_id, run_id, definition_id, address, request, agent, model,
                input_tokens, output_tokens, credits
            ) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
            ON CONFLICT DO NOTHING RETURNING *
        )
        INSERT INTO credit_days AS d
        SELECT account_id, created_at AT TIME ZONE 'UTC', definition_id, agent, model,
            1, input_tokens, output_tokens, credits
        FROM entry
        ON CONFLICT (account_id, day, definition_id, agent, model) DO UPDATE
        SET requests = d.requests + 1, input_tokens = d.input_tokens + $8,
            output_tokens = d.output_tokens + $9, credits = d.credits + $10
        """,
        *(run["executor_id"], run["id"], run["definition_id"], address, request),
        *(agent.name, agent.model, answer.tokens.input, answer.tokens.output, answer.credits),
    )


async def spent(sql: Sql, account_id: UUID, since: date) -> int:
    query = "SELECT coalesce(sum(credits), 0) FROM credit_days WHERE account_id = $1 AND day >= $2"
    return int(await sql.fetchval(query, account_id, since))


async def spenders(sql: Sql) -> set[UUID]:
    return {row[0] for row in await sql.fetch("SELECT DISTINCT account_id FROM credit_days")}


async def usage(
    sql: Sql, account_id: UUID | None, since: date, until: date, by: str
) -> list[asyncpg.Record]:
    group = {"day": "day::text", "account": "account.name", "automation": "d.name"}.get(by, by)
    return await sql.fetch(
        f"""
        SELECT {group} AS key, sum(requests) AS requests, sum(input_tokens) AS input_tokens,
            sum(output_tokens) AS output_tokens, sum(credits) AS credits
        FROM credit_days JOIN definitions d ON d.id = definition_id
        JOIN definitions account ON account.id = account_id
        WHERE account_id = coalesce($1, account_id) AND day BETWEEN $2 AND $3
        GROUP BY 1 ORDER BY 1
        """,
        account_id,
        since,
        until,
    )
