"""Signs users in with a password or a one-time link, and signs them out."""

import hmac
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from stepwell.core.access import Principal, Resource
from stepwell.core.base_definition import check_name
from stepwell.core.definitions.accounts import Account
from stepwell.core.errors import Conflict, Unauthenticated
from stepwell.core.view import View
from stepwell.db.database import Database, Sql
from stepwell.resources.accounts import service as accounts
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.sessions import passwords, store, throttle
from stepwell.resources.sessions.throttle import Visitor

LINK_SECONDS = 3600


@dataclass(frozen=True)
class Session:
    caller: Principal
    token: str = field(repr=False)
    expires_at: datetime

    @property
    def csrf_token(self) -> str:
        """The token that scripts may read, from which the session's own cannot be worked out."""
        return hmac.digest(self.token.encode(), b"csrf", "sha256").hex()


class SignInLink(View):
    url: str
    """The link, which signs in whoever opens it first."""
    token: str
    expires_at: datetime


async def authenticate(db: Database, token: str) -> Session:
    async with db.connection() as sql:
        row = await store.find(sql, token, is_link=False)
    if not row or (account := definitions.parse(row.spec, Account)).disabled:
        raise Unauthenticated("The session has ended. Sign in again.")
    return Session(account.principal(row.account_id), token, row.expires_at)


async def sign_in(
    backend: Backend, name: str, password: str, visitor: Visitor
) -> tuple[Session, str]:
    """Return a new session, and a mark for the browser to show next time."""
    if proof := await passwords.verified(backend, _as_name(name), password, visitor):
        user, hash_ = proof
        async with backend.db.transaction() as sql:
            await store.lock_account(sql, user.id)
            if await store.password_of(sql, user.id) == hash_:
                session = await _open(backend, sql, user.id, "password", visitor)
                return session, throttle.mark_for(hash_)
    raise Unauthenticated("The name or the password is wrong.")


def _as_name(typed: str) -> str:
    with suppress(ValueError):
        return check_name(typed.strip())
    return ""


async def sign_in_by_link(backend: Backend, token: str, visitor: Visitor) -> Session:
    async with backend.db.transaction() as sql:
        if link := await store.find(sql, token, is_link=True):
            await store.lock_account(sql, link.account_id)
            if await store.end(sql, token):
                return await _open(backend, sql, link.account_id, "link", visitor)
    raise Unauthenticated(
        "The link was used already, or has expired. `stepwell sign-in-link` prints a new one."
    )


async def _open(
    backend: Backend, sql: Sql, account_id: UUID, means: str, visitor: Visitor
) -> Session:
    user = await definitions.get(sql, account_id)
    if not (caller := accounts.active_principal(user)):
        raise Unauthenticated(f'The account "{user.name}" is disabled.')
    seconds = backend.settings.session_seconds
    session = Session(caller, *await store.insert(sql, user.id, seconds, is_link=False))
    await audit.record(
        sql, user.name, "session.started", user.resource, means=means, address=visitor.address
    )
    return session


async def sign_out(backend: Backend, session: Session) -> None:
    caller = session.caller
    async with backend.db.transaction() as sql:
        if await store.end(sql, session.token):
            await audit.record(
                sql, caller.name, "session.ended", Resource(caller.kind, caller.name)
            )


async def create_link(backend: Backend, caller: Principal | None, name: str) -> SignInLink:
    """Create a one-time sign-in link, which is as good as a key and is guarded like one.

    No caller stands for whoever runs the stack.
    """
    if caller:
        caller.require_instance_admin("create sign-in links")
    async with backend.db.transaction() as sql:
        user = await passwords.locked_user(sql, name)
        if not accounts.active_principal(user):
            raise Conflict(f'The user "{name}" is disabled.')
        token, expires_at = await store.insert(sql, user.id, LINK_SECONDS, is_link=True)
        actor = caller.name if caller else accounts.HOST
        await audit.record(sql, actor, "sign-in-link.created", user.resource)
    # A fragment reaches no server, and so no log.
    url = f"{backend.settings.public_url}/sign-in#token={token}"
    return SignInLink(url=url, token=token, expires_at=expires_at)
