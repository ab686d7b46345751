"""Sending one failure notice, or one request for an approval."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

import structlog

from stepwell.adapters.mail import send_mail
from stepwell.core.definitions.accounts import User
from stepwell.core.errors import Failure
from stepwell.db.database import Sql
from stepwell.effects.notice_wording import (
    Wording,
    word_for_approval,
    word_for_incident,
    word_for_jobs,
    word_for_run,
)
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.approvals import store as approvals
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.errands.store import ErrandRow
from stepwell.resources.executions.store import JOBS, RUNS
from stepwell.resources.incidents import store as incidents
from stepwell.resources.notifications import store
from stepwell.resources.notifications.service import is_eligible
from stepwell.resources.notifications.store import NoticeRow

log = structlog.get_logger()

_MOST_FAILURES = 150
"""The failures after which an e-mail is given up, which take about a day."""


@contextmanager
def _giving_up(id_: UUID, failures: int) -> Iterator[None]:
    """Let a Failure through while it is worth trying again, and otherwise only log it."""
    try:
        yield
    except Failure as failure:
        if not failure.is_permanent and failures < _MOST_FAILURES:
            raise
        log.error("An e-mail was given up", id=str(id_), cause=str(failure))


async def ask_approver(backend: Backend, errand: ErrandRow) -> None:
    """E-mail an approver, if the approval is still open and the approver has an address."""
    wait_id, approver_id = map(UUID, errand.argument)
    async with backend.db.connection() as sql:
        approval = await approvals.find(sql, wait_id)
        approver = await definitions.get(sql, approver_id)
    address = active_principal(approver) and approver.read_as(User).email
    if approval and not approval.ended_at and address:
        with _giving_up(wait_id, errand.failures):
            wording = word_for_approval(approval, backend.settings.public_url)
            await _mail(backend, address, wording, errand.subject)


async def send_notice(backend: Backend, id_: UUID, failures: int) -> None:
    with _giving_up(id_, failures):
        await _send(backend, id_)
    async with backend.db.connection() as sql:
        await store.drop(sql, id_)


async def _send(backend: Backend, id_: UUID) -> None:
    """Send a notice, unless its recipient has stopped qualifying for it."""
    settings = backend.settings
    async with backend.db.connection() as sql:
        notice = await store.seal(sql, id_)
        recipient = notice and await _recipient(sql, notice)
        if not notice or not recipient:
            return
        wording = await _wording(sql, notice, settings.public_url)
        if notice.channel == "system":
            await store.add_message(sql, notice, wording.subject, wording.body, wording.link)
            return
    if recipient.email:
        await _mail(backend, recipient.email, wording, id_)


async def _mail(backend: Backend, address: str, wording: Wording, id_: UUID) -> None:
    settings = backend.settings
    if not settings.smtp_url:
        raise Failure("mail_failed", "This worker has no STEPWELL_SMTP_URL.")
    url = settings.smtp_url.get_secret_value()
    subject = f"[Stepwell] {wording.subject}"
    await send_mail(url, settings.smtp_from, address, subject, wording.body, str(id_))


async def _wording(sql: Sql, notice: NoticeRow, public_url: str) -> Wording:
    if notice.incident_id:
        incident = await incidents.find(sql, notice.incident_id)
        assert incident, "retention keeps an incident for its notices"
        return word_for_incident(notice, incident, public_url)
    if notice.run_id:
        return word_for_run(notice, await RUNS.get(sql, notice.run_id), public_url)
    return word_for_jobs(notice, [await JOBS.get(sql, each) for each in notice.job_ids], public_url)


async def _recipient(sql: Sql, notice: NoticeRow) -> User | None:
    account = await definitions.get(sql, notice.account_id)
    principal = active_principal(account)
    chosen = await store.preferences(sql, account.id)
    is_on = chosen.email if notice.channel == "email" else chosen.system_messages
    return account.read_as(User) if is_on and principal and is_eligible(principal) else None
