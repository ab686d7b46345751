"""Reports balances, budgets and usage. An account sees its own, and administrators see all."""

from datetime import UTC, date, datetime
from typing import Literal
from uuid import UUID

from pydantic import Field

from stepwell.core.access import Kind, Principal
from stepwell.core.definitions.accounts import Account
from stepwell.core.errors import Failure, Forbidden, NotFound
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.backend import Backend
from stepwell.resources.credits import store
from stepwell.resources.credits.store import Grouping
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored


class Balance(View):
    account: str
    budget: int | None
    per: Literal["day", "month", "ever"]
    spent: int
    """The credits spent in the current period, which is the month if there is no budget."""
    balance: int | None
    """The credits that are left of the budget."""
    spent_ever: int


class Usage(View):
    key: str
    requests: int
    input_tokens: int
    output_tokens: int
    credits: int


class LedgerEntry(View):
    run_id: UUID
    step: str = Field(validation_alias="address")
    agent: str
    model: str
    input_tokens: int
    output_tokens: int
    credits: int
    created_at: datetime


async def balance_of(sql: Sql, account: Stored) -> Balance:
    budget, today = account.read_as(Account).budget, datetime.now(UTC).date()
    per = budget.per if budget else "month"
    since = {"day": today, "month": today.replace(day=1), "ever": date.min}[per]
    spent = await store.spent(sql, account.id, since)
    return Balance(
        account=account.name,
        budget=budget.credits if budget else None,
        per=per,
        spent=spent,
        balance=budget.credits - spent if budget else None,
        spent_ever=await store.spent(sql, account.id, date.min),
    )


async def require_credit(sql: Sql, account_id: UUID) -> None:
    """Raise Failure if the account's budget is spent."""
    account = await definitions.get(sql, account_id)
    if not account.read_as(Account).budget:
        return
    if ((now := await balance_of(sql, account)).balance or 0) <= 0:
        period = "" if now.per == "ever" else f" for the {now.per}"
        raise Failure(
            "budget_spent",
            f'"{account.name}" has spent {now.spent:,} credits of its budget of {now.budget:,}'
            f'{period}. An instance administrator can raise the account\'s "budget".',
        )


async def _account(sql: Sql, caller: Principal, name: str) -> Stored:
    if name != caller.name and not caller.is_admin:
        raise Forbidden(f'"{caller.name}" may see only its own credits.')
    if not (account := await definitions.find_account(sql, name)):
        raise NotFound(f'There is no account "{name}".')
    return account


async def list_balances(backend: Backend, caller: Principal) -> Page[Balance]:
    """List the caller's balance.

    An administrator also sees every account that has a budget or has spent credits.
    """
    async with backend.db.connection() as sql:
        accounts, spenders = [await definitions.get(sql, caller.id)], await store.spenders(sql)
        for kind in (Kind.USER, Kind.SERVICE_ACCOUNT) if caller.is_admin else ():
            for id_ in (await definitions.resources(sql, kind)).keys() - {caller.id}:
                account = await definitions.get(sql, id_)
                if id_ in spenders or account.read_as(Account).budget:
                    accounts.append(account)
        accounts.sort(key=lambda each: each.name)
        return Page(items=[await balance_of(sql, each) for each in accounts])


async def get_balance(backend: Backend, caller: Principal, name: str) -> Balance:
    async with backend.db.connection() as sql:
        return await balance_of(sql, await _account(sql, caller, name))


async def list_entries(
    backend: Backend, caller: Principal, name: str, run_id: UUID | None, window: Window
) -> Page[LedgerEntry]:
    async with backend.db.connection() as sql:
        account = await _account(sql, caller, name)
        return (await store.entries(sql, account.id, run_id, window)).map(LedgerEntry.of)


async def report(
    backend: Backend, caller: Principal, name: str | None, since: date, until: date, by: Grouping
) -> Page[Usage]:
    async with backend.db.connection() as sql:
        is_for_all = name is None and caller.is_admin
        id_ = None if is_for_all else (await _account(sql, caller, name or caller.name)).id
        return Page(items=[Usage.of(row) for row in await store.usage(sql, id_, since, until, by)])
