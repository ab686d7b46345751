"""Reads incidents, and resolves them by hand. Rights to one are the rights to its subject."""

from uuid import UUID

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.cause import Cause
from stepwell.core.errors import Forbidden, NotFound
from stepwell.core.incidents import REPAIR
from stepwell.db.database import Sql
from stepwell.db.paging import Page, Window
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.errands.store import Errand
from stepwell.resources.incidents import store
from stepwell.resources.incidents.store import IncidentRow
from stepwell.resources.incidents.views import IncidentView, view_of


def may(caller: Principal, action: Action, kind: str, name: str, owner_id: UUID | None) -> bool:
    """Tell whether the caller has this right to the incidents of a subject.

    Repairs belong to no definition, so their incidents are for administrators.
    """
    if kind == REPAIR:
        return caller.is_admin
    # Others' runs of an agent act with others' rights, and what goes wrong in them is theirs.
    reader = caller.as_onlooker() if kind == Kind.AGENT else caller
    return reader.may(action, Resource(Kind(kind), name, owner_id))


def may_read(caller: Principal, incident: IncidentRow) -> bool:
    return may(caller, Action.READ, incident.kind, incident.name, incident.owner_id)


async def list_incidents(
    backend: Backend, caller: Principal, window: Window, is_open: bool | None, name: str | None
) -> Page[IncidentView]:
    async with backend.db.connection() as sql:
        subjects = await _readable_subjects(sql, caller)
        return (await store.page(sql, subjects, is_open, name, window)).map(view_of)


async def _readable_subjects(sql: Sql, caller: Principal) -> list[str] | None:
    if caller.is_instance_admin:
        return None
    return [
        f"{kind}/{name}"
        for kind, name, owner_id in await store.subjects(sql)
        if may(caller, Action.READ, kind, name, owner_id)
    ]


async def get(backend: Backend, caller: Principal, id_: UUID) -> IncidentView:
    async with backend.db.connection() as sql:
        return view_of(await _authorized(sql, caller, Action.READ, id_))


async def resolve(backend: Backend, caller: Principal, id_: UUID, cause: Cause) -> IncidentView:
    """Resolve an incident by hand. If its cause remains, the next failure opens another."""
    async with changing(backend) as change:
        sql = change.sql
        incident = await _authorized(sql, caller, Action.WRITE, id_)
        if await store.resolve_by_hand(sql, id_, caller.name, cause.parent_id):
            await Errand.ANNOUNCE_INCIDENT.send(change, id_)
            subject = f"{incident.kind}/{incident.name}"
            await audit.record(sql, caller.name, "incident.resolved", f"incident/{id_}", of=subject)
        return view_of(await _authorized(sql, caller, Action.WRITE, id_))


async def _authorized(sql: Sql, caller: Principal, action: Action, id_: UUID) -> IncidentRow:
    if not (incident := await store.find(sql, id_)):
        raise NotFound(f"There is no incident {id_}.")
    if not may(caller, action, incident.kind, incident.name, incident.owner_id):
        needs = (
            "an administrator's role"
            if incident.kind == REPAIR
            else f"the grant {incident.kind}:{incident.name}:{action}"
        )
        verb = "read" if action is Action.READ else "resolve"
        raise Forbidden(f'"{caller.name}" may not {verb} this incident. That needs {needs}.')
    return incident
