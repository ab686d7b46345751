"""Routes for credit balances, the ledger and usage reports."""

from datetime import date
from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from stepwell.api.bodies import router_for
from stepwell.api.parameters import Caller, Paging, Portioning, Services
from stepwell.api.responses import answer
from stepwell.core.base_definition import Name
from stepwell.db.paging import Page
from stepwell.resources.credits import service
from stepwell.resources.credits.service import Balance, LedgerEntry, Usage
from stepwell.resources.credits.store import Grouping

router = router_for("Credits")


@router.get("/credits", response_model=Page[Balance])
async def list_balances(backend: Services, caller: Caller, portion: Portioning) -> Response:
    return answer(portion.of(await service.list_balances(backend, caller)))


@router.get("/credits/{name}", response_model=Balance)
async def get_balance(backend: Services, caller: Caller, name: Name) -> Response:
    return answer(await service.get_balance(backend, caller, name))


@router.get("/credits/{name}/entries", response_model=Page[LedgerEntry])
async def list_ledger_entries(
    backend: Services,
    caller: Caller,
    name: Name,
    window: Paging,
    run_id: Annotated[UUID | None, Query(alias="runId")] = None,
) -> Response:
    """List an account's charges, one for each model response, newest first."""
    return answer(await service.list_entries(backend, caller, name, run_id, window))


@router.get("/usage", response_model=Page[Usage])
async def report_usage(
    backend: Services,
    caller: Caller,
    portion: Portioning,
    by: Grouping = "day",
    account: Name | None = None,
    since: date | None = None,
    until: date | None = None,
) -> Response:
    """Report requests, tokens and credits. `since` and `until` are days in UTC, and both count."""
    period = since or date.min, until or date.max
    return answer(portion.of(await service.report(backend, caller, account, *period, by)))
