"""Sets and checks users' passwords."""

import asyncio
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from stepwell.core.access import Kind, Principal, Resource
from stepwell.core.errors import Forbidden, Invalid, NotFound, Problem
from stepwell.db.database import Sql
from stepwell.resources.accounts.service import active_principal
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.sessions import store, throttle
from stepwell.resources.sessions.throttle import Visitor

SHORTEST = 12
LONGEST = 1024

_HASHER = PasswordHasher()
# Each hash takes 64 MiB, so a crowd of sign-ins must queue.
_THREADS = ThreadPoolExecutor(2, "passwords")
_NOBODY = Resource(Kind.USER, "(unknown)")
"""The audit log's target for an unknown name, which may be a password in the wrong field."""


def _normalized(password: str) -> bytes:
    """Return the password's normal form, since keyboards compose accented letters differently."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())


def _matches(hash_: str | None, password: str) -> bool:
    """Tell whether the password fits the hash.

    It takes as long with no hash, or the time would tell which names exist.
    """
    decoy = _decoy()
    with suppress(VerifyMismatchError):
        return _HASHER.verify(hash_ or decoy, _normalized(password))
    return False


async def verified(
    backend: Backend, name: str, password: str, visitor: Visitor
) -> tuple[Stored, str] | None:
    """Return the active user and its hash if this is its password, or None. Raises Throttled."""
    async with backend.db.connection() as sql:
        user = await definitions.find(sql, Kind.USER, name)
        hash_ = await store.password_of(sql, user.id if user and active_principal(user) else None)
    limits = throttle.allowances(visitor, name, hash_)
    await throttle.count_attempt(backend.db, limits)
    is_right = await asyncio.wrap_future(_THREADS.submit(_matches, hash_, password))
    if is_right and user and hash_:
        await throttle.refund(backend.db, limits)
        return user, hash_
    async with backend.db.connection() as sql:
        target = user.resource if user else _NOBODY
        await audit.record(sql, "(visitor)", "password.refused", target, address=visitor.address)
    return None


async def put(
    backend: Backend,
    caller: Principal,
    name: str,
    password: str,
    current: str | None,
    visitor: Visitor,
    own_token: str,
) -> str:
    """Set a user's password, end all its sessions but the one that asks, and return the hash."""
    if name != caller.name:
        caller.require_instance_admin("set another user's password")
    if len(password) < SHORTEST:
        message = f"A password has at least {SHORTEST} characters."
        raise Invalid(message, [Problem(("password",), message)])
    proof = await verified(backend, name, current, visitor) if current else None
    # Were a key or a session enough, a stolen one could make itself a successor.
    if not proof and (current or not caller.is_instance_admin):
        raise Forbidden(
            "The current password is missing or wrong. "
            "If you have none, ask an instance administrator to set one."
        )
    hash_ = await asyncio.wrap_future(_THREADS.submit(_HASHER.hash, _normalized(password)))
    async with backend.db.transaction() as sql:
        user = await locked_user(sql, name)
        if proof and proof[1] != await store.password_of(sql, user.id):
            raise Forbidden("The password has just been changed by someone else.")
        await store.set_password(sql, user.id, hash_)
        await store.end_all(sql, user.id, but=own_token)
        await audit.record(sql, caller.name, "password.set", user.resource)
    return hash_


async def locked_user(sql: Sql, name: str) -> Stored:
    if user := await definitions.find(sql, Kind.USER, name):
        await store.lock_account(sql, user.id)
        user = await definitions.get(sql, user.id)
    if not user or user.deleted_at:
        raise NotFound(f'There is no user "{name}". Only users sign in.')
    return user
