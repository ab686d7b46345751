"""Lets an account read its system messages, and set its notification preferences."""

from uuid import UUID

from stepwell.core.access import Kind, Principal
from stepwell.core.definitions.accounts import User
from stepwell.core.errors import Forbidden, Invalid, NotFound
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.notifications import store
from stepwell.resources.notifications.store import Preferences, SystemMessage


def is_eligible(account: Principal) -> bool:
    return account.kind is Kind.USER and account.is_admin


def _require_eligible(caller: Principal) -> None:
    if not is_eligible(caller):
        raise Forbidden(
            "Failure notifications are for users with INSTANCE_ADMIN or AUTOMATION_ADMIN."
        )


async def get_preferences(backend: Backend, caller: Principal) -> Preferences:
    _require_eligible(caller)
    async with backend.db.connection() as sql:
        return await store.preferences(sql, caller.id)


async def set_preferences(backend: Backend, caller: Principal, chosen: Preferences) -> Preferences:
    _require_eligible(caller)
    async with backend.db.transaction() as sql:
        account = await definitions.get(sql, caller.id)
        if chosen.email and not account.read_as(User).email:
            raise Invalid(f'The user "{caller.name}" has no "email". Add one to its definition.')
        if chosen.email and not backend.settings.smtp_url:
            raise Invalid("This instance sends no e-mail. Its operator must set STEPWELL_SMTP_URL.")
        await store.set_preferences(sql, caller.id, chosen)
        await audit.record(
            sql,
            caller.name,
            "preferences.updated",
            account.resource,
            **chosen.model_dump(by_alias=True),
        )
    return chosen


async def list_messages(
    backend: Backend, caller: Principal, window: Window, unread: bool | None
) -> Page[SystemMessage]:
    _require_eligible(caller)
    async with backend.db.connection() as sql:
        return await store.messages(sql, caller.id, window, unread)


async def mark_read(backend: Backend, caller: Principal, id_: UUID) -> SystemMessage:
    _require_eligible(caller)
    async with backend.db.connection() as sql:
        if message := await store.mark_read(sql, caller.id, id_):
            return message
    raise NotFound(f"You have no message {id_}.")
