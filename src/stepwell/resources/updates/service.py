"""Tells a caller which records have changed.

A hint holds no data, so its reader must fetch that.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.errors import Throttled
from stepwell.db.changes import Changed
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.executions.store import DELIVERIES, EVENTS, JOBS, RUNS
from stepwell.resources.incidents import store as incidents
from stepwell.resources.incidents.service import may_read
from stepwell.resources.updates import store

_EXECUTIONS = {each.noun: each for each in (RUNS, JOBS, DELIVERIES, EVENTS)}
_RETRY_SECONDS = 5


@contextmanager
def counted_stream(backend: Backend, caller: Principal) -> Iterator[None]:
    """Count a stream against its account's limit, since each one costs queries at every change."""
    readers, most = backend.notifications.changes.readers, backend.settings.streams_per_account
    if readers[caller.id] >= most:
        raise Throttled(
            f'The account "{caller.name}" has {most} update streams and watches open, which is '
            "the limit. Close one, or follow many records with one GET /v1/updates.",
            _RETRY_SECONDS,
        )
    readers[caller.id] += 1
    try:
        yield
    finally:
        readers[caller.id] -= 1


async def hints_for(
    backend: Backend, caller: Principal, changes: Iterable[Changed]
) -> list[dict[str, str]]:
    """Return a hint for each of these records that the caller may read."""
    by_kind: dict[str, set[str]] = {}
    for each in changes:
        by_kind.setdefault(each.kind, set()).add(each.id)
    async with backend.db.connection() as sql:
        return [
            {"kind": kind, "id": id_}
            for kind, ids in by_kind.items()
            for id_ in await _visible(sql, caller, kind, ids)
        ]


async def _visible(sql: Sql, caller: Principal, kind: str, ids: set[str]) -> Collection[str]:
    if executions := _EXECUTIONS.get(kind):
        if caller.may_all(Action.READ, executions.subject_kind):
            return ids
        subjects = await store.subjects(sql, executions, ids)
        onlooker = caller.as_onlooker()
        return [
            id_
            for id_, subject in subjects.items()
            if (onlooker if subject.kind is Kind.AGENT else caller).may(Action.READ, subject)
        ]
    match kind:
        case "definition" | "firing" | "drop" | "file":
            return _allowed(caller, await store.definitions(sql, ids))
        case "storage":
            return _allowed(caller, await store.stored_files(sql, ids))
        case "secret":
            named = await store.secrets(sql, ids)
            listed = {*_allowed(caller, named), *_allowed(caller, named, Action.WRITE)}
            return ids if caller.is_admin else listed
        case "approval":
            return await _approvals(sql, caller, ids)
        case "incident":
            return [
                str(each.id) for each in await incidents.among(sql, ids) if may_read(caller, each)
            ]
        case "message":
            return await store.messages_to(sql, caller.id, ids)
        case "key" | "audit":
            return ids if caller.is_instance_admin else ids & {str(caller.id)}
        case _:
            return ()


def _allowed(
    caller: Principal, resources: Mapping[str, Resource], action: Action = Action.READ
) -> list[str]:
    return [id_ for id_, resource in resources.items() if caller.may(action, resource)]


async def _approvals(sql: Sql, caller: Principal, ids: Collection[str]) -> list[str]:
    approvals = await store.approvals(sql, ids)
    runs = await _visible(sql, caller, "run", {str(row.run_id) for row in approvals})
    return [
        str(row.id) for row in approvals if caller.id in row.approver_ids or str(row.run_id) in runs
    ]
