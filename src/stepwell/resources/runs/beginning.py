"""Begins a run. This is the only place where one goes from PENDING to PROCESSING."""

from uuid import UUID

from stepwell.core.access import Principal
from stepwell.core.definitions.accounts import Account
from stepwell.db.database import Sql
from stepwell.resources.accounts import service as accounts
from stepwell.resources.definitions.store import parse
from stepwell.resources.executions.observing import note_start
from stepwell.resources.executions.store import RUNS
from stepwell.resources.runs import store
from stepwell.resources.runs.store import OpenedRun


async def open_run(sql: Sql, id_: UUID) -> OpenedRun:
    """Read a run in order to work on it, which begins it if it is ready and has not begun.

    That is left to a leg that has its slot, since each run that begins lets in another.
    """
    run = await store.begin_if_ready(sql, id_)
    if run.has_just_begun:
        note_start(RUNS, run)
    return run


async def executor_of(sql: Sql, run: OpenedRun) -> Principal:
    """Return the rights with which the run acts, as they were when it was read. Raises Failure."""
    if run.executor_spec and not (account := parse(run.executor_spec, Account)).disabled:
        return account.principal(run.executor_id).as_executor()
    return await accounts.executor(sql, run.executor_id)
