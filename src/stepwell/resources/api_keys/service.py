"""Issues, checks and revokes API keys."""

import hashlib
import secrets
from datetime import UTC, datetime
from uuid import UUID

from stepwell.core.access import Principal
from stepwell.core.cause import REQUEST_CAUSE
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT, Account
from stepwell.core.errors import Invalid, NotFound, Throttled, Unauthenticated
from stepwell.core.events import PlatformEvent
from stepwell.core.jsonvalue import Json
from stepwell.core.phrases import count
from stepwell.core.view import View
from stepwell.db.database import Database, Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.accounts import service as accounts
from stepwell.resources.api_keys import store
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import Change, changing
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.events.publishing import announce


class ApiKeyView(View):
    id: UUID
    prefix: str
    """The key's first characters, which tell it from other keys."""
    description: Json
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    rate_limit: int | None
    """The most requests that the key may make in a minute."""


class NewApiKey(ApiKeyView):
    key: str
    """The key itself, which is shown only this once."""


def _hash(key: str) -> bytes:
    # A key is 256 random bits, so a slow hash would add nothing but delay.
    return hashlib.sha256(key.encode()).digest()


async def authenticate(db: Database, key: str, *, is_counted: bool = True) -> Principal:
    """Return the key's account. A stream that checks its key again is not counted as a request."""
    async with db.connection() as sql:
        row = await store.find_with_account(sql, _hash(key))
    if row is None:
        raise Unauthenticated("The API key is not known.")
    if row.revoked_at or row.is_expired:
        raise Unauthenticated(f"The API key {'was revoked' if row.revoked_at else 'has expired'}.")
    account = definitions.parse(row.spec, Account)
    if account.disabled:
        raise Unauthenticated(f'The account "{account.name}" is disabled.')
    if is_counted and (limit := row.rate_limit):
        async with db.connection() as sql:
            if not await store.admit(sql, row.id, limit):
                raise Throttled(
                    f"This key may make {count(limit, 'request')} a minute.", 60 / limit
                )
    return account.principal(row.account_id)


async def create(
    backend: Backend,
    caller: Principal,
    name: str,
    description: str | None,
    expires_at: datetime | None,
    rate_limit: int | None = None,
) -> NewApiKey:
    # If any key could create keys, a stolen one could outlive its expiry and its revocation.
    caller.require_instance_admin("create API keys")
    if expires_at and expires_at <= datetime.now(UTC):
        raise Invalid('"expiresAt" is in the past.')
    if name == DEFAULT_JOB_ACCOUNT:
        raise Invalid(f'"{name}" is built in, and has no keys.')
    async with changing(backend) as change:
        return await _issue(
            change,
            caller.name,
            await _account(change.sql, name),
            description,
            expires_at,
            rate_limit,
        )


async def create_for_admin(backend: Backend) -> NewApiKey:
    """Issue an installation's first key, or a new one when it has locked itself out."""
    async with changing(backend) as change:
        return await _issue(
            change, accounts.HOST, await accounts.ensure_admin(change.sql), None, None
        )


async def _issue(
    change: Change,
    actor: str,
    account: Stored,
    description: str | None,
    expires_at: datetime | None,
    rate_limit: int | None = None,
) -> NewApiKey:
    key = f"sw_{secrets.token_urlsafe(32)}"
    row = await store.insert(
        change.sql, account.id, _hash(key), key[:9], description, expires_at, rate_limit
    )
    await _audit_and_announce(change, actor, account, row.id, "created")
    return NewApiKey.of(row, key=key)


async def list_keys(
    backend: Backend, caller: Principal, name: str, window: Window
) -> Page[ApiKeyView]:
    _require_own(caller, name)
    async with backend.db.connection() as sql:
        keys = await store.page(sql, (await _account(sql, name)).id, window)
    return keys.map(ApiKeyView.of)


async def revoke(backend: Backend, caller: Principal, name: str, id_: UUID) -> ApiKeyView:
    _require_own(caller, name)
    async with changing(backend) as change:
        account = await _account(change.sql, name)
        if not (key := await store.revoke(change.sql, account.id, id_)):
            raise NotFound(f'"{name}" has no key {id_}.')
        await _audit_and_announce(change, caller.name, account, id_, "revoked")
    return ApiKeyView.of(key)


async def set_limit(
    backend: Backend, caller: Principal, name: str, id_: UUID, limit: int | None
) -> ApiKeyView:
    caller.require_instance_admin("change a key's rate limit")
    async with backend.db.transaction() as sql:
        account = await _account(sql, name)
        if not (key := await store.set_limit(sql, account.id, id_, limit)):
            raise NotFound(f'"{name}" has no key {id_}.')
        await audit.record(
            sql, caller.name, "key.limited", account.resource, key=str(id_), to=limit
        )
    return ApiKeyView.of(key)


async def _audit_and_announce(
    change: Change, actor: str, account: Stored, key_id: UUID, done: str
) -> None:
    await audit.record(change.sql, actor, f"key.{done}", account.resource, key=str(key_id))
    message = {"keyId": str(key_id), "account": account.name}
    await announce(
        change, PlatformEvent(f"API_KEY_{done.upper()}"), REQUEST_CAUSE.get(), message, "account"
    )


def _require_own(caller: Principal, name: str) -> None:
    if name != caller.name:
        caller.require_instance_admin("see or revoke another account's keys")


async def _account(sql: Sql, name: str) -> Stored:
    account = await definitions.find_account(sql, name)
    if not account or account.deleted_at:
        raise NotFound(f'There is no account "{name}".')
    return account
