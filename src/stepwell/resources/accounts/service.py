"""Turns accounts into principals, and makes sure that an administrator remains."""

from collections.abc import Iterable
from uuid import UUID, uuid4

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.definitions.accounts import Account
from stepwell.core.errors import Conflict, Failure
from stepwell.db.database import Sql
from stepwell.resources.audit import store as audit
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored

ADMIN = "admin"
HOST = "(host)"
"""The audit log's name for someone who acts through a command on the database's host."""


def active_principal(stored: Stored) -> Principal | None:
    account = stored.read_as(Account)
    return None if account.disabled or stored.deleted_at else account.principal(stored.id)


async def executor(sql: Sql, account_id: UUID, must_run: Resource | None = None) -> Principal:
    """Return the rights, as they are now, with which a run or a job acts as this account."""
    return (await acting(sql, account_id, must_run)).as_executor()


async def acting(sql: Sql, account_id: UUID, must_run: Resource | None = None) -> Principal:
    """Return the account with all its roles, or raise Failure if no work may act as it."""
    return acting_as(await definitions.get(sql, account_id), must_run)


def acting_as(stored: Stored, must_run: Resource | None) -> Principal:
    """Do as `acting` does, for an account that has been read already."""
    if not (principal := active_principal(stored)):
        state = "is deleted" if stored.deleted_at else "is disabled"
    elif must_run and not principal.may(Action.RUN, must_run):
        state = f"lacks the grant {must_run.kind}:{must_run.name}:run"
    else:
        return principal
    raise Failure("principal_denied", f'It acts as the account "{stored.name}", which {state}.')


def _administers(stored: Stored) -> bool:
    principal = active_principal(stored) if stored.kind.is_account else None
    return principal is not None and principal.is_instance_admin


async def require_an_administrator(sql: Sql, changed: Iterable[Stored]) -> None:
    """Refuse a change that leaves no administrator. `changed` are the definitions as they were.

    The caller holds the lock on definitions, so two administrators cannot remove each other.
    """
    if not (former := list(filter(_administers, changed))):
        return
    accounts = [each.id for each in former]
    for kind in (Kind.USER, Kind.SERVICE_ACCOUNT):
        accounts += await definitions.resources(sql, kind)
    for id_ in accounts:
        if _administers(await definitions.get(sql, id_)):
            return
    raise Conflict(
        f'Nothing was changed, since without "{former[0].name}" no active account would have the '
        "role INSTANCE_ADMIN. Give that role to another account first."
    )


async def ensure_admin(sql: Sql) -> Stored:
    """Create the user `admin`, or give it back its role. In a transaction."""
    await definitions.lock(sql)
    stored = await definitions.find_account(sql, ADMIN)
    if stored and _administers(stored):
        return stored
    id_ = stored.id if stored else uuid4()
    spec = {"kind": "User", "name": ADMIN, "roles": ["INSTANCE_ADMIN"]}
    resource = Resource(Kind.USER, ADMIN, id_)
    await definitions.save(sql, id_, resource, spec)
    await audit.record(sql, HOST, f"definition.{'updated' if stored else 'created'}", resource)
    return await definitions.get(sql, id_)
