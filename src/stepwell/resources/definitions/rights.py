"""Decides who may see a definition, and who may change it."""

from uuid import UUID

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.definitions.accounts import DEFAULT_JOB_ACCOUNT
from stepwell.core.definitions.job_template import JobTemplate
from stepwell.core.errors import Forbidden, NotFound
from stepwell.core.phrases import nearest
from stepwell.db.database import Sql
from stepwell.resources.definitions import store
from stepwell.resources.definitions.store import Stored

_ANY_CALLER = (Resource(Kind.USER, "*"), Resource(Kind.SERVICE_ACCOUNT, "*"))


async def authorized(
    sql: Sql,
    caller: Principal | None,
    action: Action,
    kind: Kind,
    name: str,
    *,
    even_deleted: bool = False,
) -> Stored:
    """Return the definition, if the caller may do this with it.

    No caller stands for an administrator. Raises Forbidden or NotFound.
    """
    stored = await store.find(sql, kind, name)
    if caller:
        caller.require(action, stored.resource if stored else Resource(kind, name))
    if stored and (even_deleted or not stored.deleted_at):
        return stored
    raise NotFound(await explain_missing(sql, caller, kind, name))


async def explain_missing(sql: Sql, caller: Principal | None, kind: Kind, name: str) -> str:
    everything = (await store.resources(sql, kind)).values()
    match = nearest(name, (r.name for r in everything if not caller or caller.may(Action.READ, r)))
    return f'There is no {kind.noun} "{name}".' + (f' Did you mean "{match}"?' if match else "")


async def permitted_ids(
    sql: Sql, caller: Principal, kind: Kind, action: Action = Action.READ
) -> list[UUID] | None:
    """Return the ids of the definitions that the caller may do this with, or None for all.

    Raises Forbidden if the caller has no way to do it with any.
    """
    if caller.may_all(action, kind):
        return None
    everything = await store.resources(sql, kind, with_deleted=True)
    ids = [id_ for id_, resource in everything.items() if caller.may(action, resource)]
    has_a_way = (
        any(grant.kind is kind for grant in caller.grants)
        or any(everything[id_].owner_id == caller.id for id_ in ids)
        # What is shared with everyone is a way only until it is deleted.
        or (ids and not (await store.resources(sql, kind)).keys().isdisjoint(ids))
    )
    if not has_a_way:
        raise Forbidden(f'"{caller.name}" has no role or grant to {action} any {kind.noun}.')
    return ids


async def require_acting_as(sql: Sql, caller: Principal, stored: Stored) -> None:
    """Raise Forbidden unless the caller may act as every account that runs this definition.

    Whoever changes what is executed can do all that those accounts can.
    """
    for account in await _accounts_running(sql, stored):
        if account in _ANY_CALLER and not caller.may(Action.RUN, account):
            raise Forbidden(
                f'The {stored.kind.noun} "{stored.name}" runs as whoever calls it, so changing it '
                "needs INSTANCE_ADMIN, or the grants user:*:run and service-account:*:run."
            )
        if account.name != DEFAULT_JOB_ACCOUNT and not caller.may(Action.RUN, account):
            raise Forbidden(
                f'The {stored.kind.noun} "{stored.name}" runs as "{account.name}", and '
                f'"{caller.name}" may not act as that account. '
                f"That needs the grant {account.kind}:{account.name}:run."
            )


async def require_old_version(sql: Sql, caller: Principal, stored: Stored) -> None:
    """Raise Forbidden unless the caller may run a version other than the active one.

    That takes the right to edit, since such a version may do what was taken out on purpose.
    """
    caller.require(Action.WRITE, stored.resource)
    await require_acting_as(sql, caller, stored)


async def _accounts_running(sql: Sql, stored: Stored) -> list[Resource]:
    match stored.kind:
        case Kind.AUTOMATION | Kind.SCHEDULE | Kind.EVENT | Kind.CONNECTION:
            return [(await store.get(sql, stored.owner_id)).resource]
        case Kind.JOB_TEMPLATE:
            name = (await store.policy(sql)).account_for(stored.read_as(JobTemplate))
            return [Resource(Kind.SERVICE_ACCOUNT, name)] if name else list(_ANY_CALLER)
        case Kind.COMPONENT | Kind.PROVIDER | Kind.TOOLSET | Kind.AGENT:
            users = await store.referring_to(sql, stored.id)
            accounts = [account for each in users for account in await _accounts_running(sql, each)]
            # A toolset's list of tools, and an agent's key, are read as its owner.
            if stored.kind in (Kind.TOOLSET, Kind.AGENT):
                accounts.append((await store.get(sql, stored.owner_id)).resource)
            return accounts
        case _:
            return []
