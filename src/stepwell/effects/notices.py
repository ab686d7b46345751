"""Sending one failure notice."""

from uuid import UUID

import asyncpg
import structlog

from stepwell.adapters.mail import send_mail
from stepwell.core.definitions.accounts import User
from stepwell.core.errors import Failure
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.executions.store import JOBS
from stepwell.resources.notifications import store
from stepwell.resources.notifications.service import is_eligible
from stepwell.resources.notifications.wording import word

log = structlog.get_logger()

_MOST_FAILURES = 150
"""About a day's worth."""


async def send_notice(backend: Backend, id_: UUID, failures: int) -> None:
    """Raises Failure while it is worth trying again."""
    try:
        await _send(backend, id_)
    except Failure as failure:
        if not failure.is_permanent and failures < _MOST_FAILURES:
            raise
        log.error("A failure notice was given up", id=str(id_), cause=str(failure))
    async with backend.db.connection() as sql:
        await store.drop(sql, id_)


async def _send(backend: Backend, id_: UUID) -> None:
    """Nothing goes to a recipient who no longer qualifies."""
    settings = backend.settings
    async with backend.db.connection() as sql:
        notice = await store.seal(sql, id_)
        recipient = notice and await _recipient(sql, notice)
        if not notice or not recipient:
            return
        wording = word(
            notice, [await JOBS.get(sql, each) for each in notice["job_ids"]], settings.public_url
        )
        if notice["channel"] == "system":
            await store.add_message(sql, notice, wording.subject, wording.body, wording.link)
            return
    if not recipient.email:
        return
    if not settings.smtp_url:
        raise Failure("mail_failed", "This worker has no STEPWELL_SMTP_URL.")
    url = settings.smtp_url.get_secret_value()
    subject = f"[Stepwell] {wording.subject}"
    await send_mail(url, settings.smtp_from, recipient.email, subject, wording.body, str(id_))


async def _recipient(sql: Sql, notice: asyncpg.Record) -> User | None:
    account = await definitions.get(sql, notice["account_id"])
    principal = active_principal(account)
    chosen = await store.preferences(sql, account.id)
    is_on = chosen.email if notice["channel"] == "email" else chosen.system_messages
    return account.read_as(User) if is_on and principal and is_eligible(principal) else None
