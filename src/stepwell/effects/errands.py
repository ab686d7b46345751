"""Doing an errand. Each kind can be repeated without harm."""

from collections.abc import Awaitable, Callable
from functools import partial
from uuid import UUID

import structlog

from stepwell.core.backoff import backoff
from stepwell.core.errors import ClaimLost, ErrorInfo, Failure, Unavailable
from stepwell.core.interpreter.governor import Governor
from stepwell.core.status import Status
from stepwell.effects.heavy.triggers import governed
from stepwell.effects.notices import ask_approver, send_notice
from stepwell.effects.services import WorkerServices
from stepwell.effects.subscribing import sync_subscription
from stepwell.effects.tools.oauth import exchange_code
from stepwell.effects.tools.toolsets import read_toolset
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.databases.upkeep import release_cell_files
from stepwell.resources.errands import store
from stepwell.resources.errands.store import Errand, ErrandRow
from stepwell.resources.executions.waking import signal_run
from stepwell.resources.jobs import transitions
from stepwell.resources.notifications.incidents import announce_incident
from stepwell.resources.repairs.rounds import report_streak
from stepwell.resources.retention.service import apply_retention, purge_history
from stepwell.resources.runs import closing
from stepwell.resources.storage import upkeep
from stepwell.resources.storage.content import drop_blob
from stepwell.resources.subscriptions.fan_out import fan_out, flush_group
from stepwell.resources.timers import syncing
from stepwell.resources.waits import store as waits

log = structlog.get_logger()

_Serve = Callable[[Backend, UUID, Governor], Awaitable[float | None]]

_LONGEST_BACKOFF = 600
_LONGEST_SLEEP = 86400
"""An errand that is further off needs no workflow until the reconciler finds it due."""


async def run_errand(backend: Backend, services: WorkerServices, id_: UUID) -> float | None:
    """Do the errand if it is due, and return the seconds until its next check, if it needs one."""
    async with backend.db.connection() as sql:
        errand = await store.find(sql, id_)
    if errand and errand.due_in <= 0:
        await _attempt(backend, services, errand)
        async with backend.db.connection() as sql:
            errand = await store.find(sql, id_)
    return errand.due_in if errand and errand.due_in <= _LONGEST_SLEEP else None


async def _attempt(backend: Backend, services: WorkerServices, errand: ErrandRow) -> None:
    kind = errand.kind
    error: Exception | None = None
    try:
        delay = await _work(backend, services, errand)
    except (Unavailable, ClaimLost):
        raise
    except Failure as failure:
        error = failure
        log.warning("An errand failed, and will be tried again", kind=kind, cause=str(failure))
    except Exception as unforeseen:
        error = unforeseen
        log.exception("An errand failed, and will be tried again", kind=kind)
    failures = errand.failures + 1 if error else 0
    if error:
        delay = backoff(failures, 1, _LONGEST_BACKOFF, 10)
    async with backend.db.connection() as sql:
        if delay is None:
            await store.finish(sql, errand)
        else:
            await store.postpone(sql, errand, delay, failures)
    # An app subscription reports its own failures, to those who may read its automation.
    is_reported = kind == Errand.SYNC_SUBSCRIPTION and isinstance(error, Failure)
    if errand.failures and not is_reported:
        async with changing(backend) as change:
            await report_streak(change, kind, errand.failures, error)


def _work(backend: Backend, services: WorkerServices, errand: ErrandRow) -> Awaitable[float | None]:
    """Start the work, which gives None when it is done, or the seconds by which it is put off."""
    subject = errand.subject
    kinds: dict[Errand, Callable[[], Awaitable[float | None]]] = {
        Errand.SEND_NOTICE: lambda: send_notice(backend, subject, errand.failures),
        Errand.SYNC_TIMER: lambda: syncing.sync(backend, subject),
        Errand.SYNC_SUBSCRIPTION: lambda: sync_subscription(backend, services, subject, errand.id),
        Errand.EXCHANGE_CODE: lambda: exchange_code(backend, services, subject),
        Errand.READ_TOOLSET: lambda: read_toolset(backend, services, subject),
        Errand.ANNOUNCE_INCIDENT: lambda: announce_incident(backend, subject),
        Errand.FAN_OUT: lambda: _serve_events(backend, services, fan_out, subject),
        Errand.FLUSH_GROUP: lambda: _serve_events(backend, services, flush_group, subject),
        Errand.COUNT_TEXT: lambda: upkeep.count_text(backend, subject),
        Errand.DROP_BLOB: lambda: drop_blob(backend, subject),
        Errand.PURGE_FILE: lambda: upkeep.purge_file(backend, subject),
        Errand.WAKE_RUN: lambda: signal_run(backend, *errand.argument),
        Errand.STOP_CHILD: lambda: _stop_child(backend, subject),
        Errand.ASK_APPROVER: lambda: ask_approver(backend, errand),
        Errand.RELEASE_CELL_FILES: lambda: release_cell_files(backend, subject),
        Errand.PURGE_HISTORY: lambda: purge_history(backend, errand.argument),
        Errand.APPLY_RETENTION: lambda: apply_retention(backend),
    }
    return kinds[Errand(errand.kind)]()


async def _serve_events(
    backend: Backend, services: WorkerServices, serve: _Serve, subject: UUID
) -> float | None:
    return await governed(backend, services, subject, partial(_under_governor, serve, subject))


async def _under_governor(
    serve: _Serve, subject: UUID, backend: Backend, _: WorkerServices, governor: Governor
) -> float | None:
    return await serve(backend, subject, governor)


async def _stop_child(backend: Backend, wait_id: UUID) -> float | None:
    """Cancel the run or job that a step has stopped waiting for.

    Return 0 if this must be done again, because a job's retry slipped in.
    """
    async with changing(backend) as change:
        wait = await waits.find(change.sql, wait_id)
        if not wait or not wait.subject_id:
            return None
        message = f"Run {wait.run_id}, which started it, no longer waits for it."
        stop = closing.stop if wait.kind == "run" else transitions.stop
        error = ErrorInfo("parent_stopped", message)
        await stop(change, wait.subject_id, Status.CANCELLED, error)
        return None if await waits.find(change.sql, wait_id) == wait else 0
