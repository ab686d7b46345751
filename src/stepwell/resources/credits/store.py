"""Stores the ledger of model requests, and its totals by day."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, Protocol
from uuid import UUID

from stepwell.core.agents.transcript import Answer
from stepwell.core.definitions.agent import Agent
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window, page_of
from stepwell.db.rows import Row

Grouping = Literal["day", "account", "automation", "agent", "model"]

_GROUP_KEYS: dict[Grouping, str] = {
    "day": "day::text",
    "account": "account.name",
    "automation": "d.name",
    "agent": "agent",
    "model": "model",
}


def _usage_query(by: Grouping) -> str:
    return f"""
        SELECT {_GROUP_KEYS[by]} AS key, sum(requests) AS requests,
            sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
            sum(credits) AS credits
        FROM credit_days JOIN definitions d ON d.id = definition_id
        JOIN definitions account ON account.id = account_id
        WHERE account_id = coalesce($1, account_id) AND day BETWEEN $2 AND $3
        GROUP BY 1 ORDER BY 1
    """


@dataclass(frozen=True)
class UsageRow(Row):
    """The totals of one day, account, automation, agent or model."""

    QUERY = _usage_query("day")

    key: str
    requests: Decimal
    input_tokens: Decimal
    output_tokens: Decimal
    credits: Decimal


@dataclass(frozen=True)
class CreditEntryRow(Row):
    """The cost of one request to a model."""

    QUERY = """
        SELECT seq, run_id, address, agent, model, input_tokens, output_tokens, credits, created_at
        FROM credit_entries
    """

    seq: int
    run_id: UUID
    address: str
    agent: str
    model: str
    input_tokens: int
    output_tokens: int
    credits: int
    created_at: datetime


class BilledRun(Protocol):
    """The columns of a run that the ledger needs."""

    @property
    def id(self) -> UUID: ...
    @property
    def definition_id(self) -> UUID: ...
    @property
    def executor_id(self) -> UUID: ...


async def bill(
    sql: Sql, run: BilledRun, address: str, request: int, agent: Agent, answer: Answer
) -> None:
    """Charge for a model's answer. Call it in the transaction that records the answer."""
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
        *(run.executor_id, run.id, run.definition_id, address, request),
        *(agent.name, agent.model, answer.tokens.input, answer.tokens.output, answer.credits),
    )


async def spent(sql: Sql, account_id: UUID, since: date) -> int:
    query = "SELECT coalesce(sum(credits), 0) FROM credit_days WHERE account_id = $1 AND day >= $2"
    return int(await sql.fetchval(query, account_id, since))


async def spenders(sql: Sql) -> set[UUID]:
    return {row[0] for row in await sql.fetch("SELECT DISTINCT account_id FROM credit_days")}


async def entries(
    sql: Sql, account_id: UUID, run_id: UUID | None, window: Window
) -> Page[CreditEntryRow]:
    where = {"account_id = $": account_id, "run_id = $": run_id}
    return await page_of(sql, CreditEntryRow, where, window)


async def usage(
    sql: Sql, account_id: UUID | None, since: date, until: date, by: Grouping
) -> list[UsageRow]:
    return await UsageRow.all(sql, _usage_query(by), account_id, since, until)
