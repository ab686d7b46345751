"""Describes the signed-in account and its rights to the console.

This only shapes what the console offers. Each request is still checked by itself.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import ConfigDict

from stepwell.core.access import Action, Kind, Principal, Resource
from stepwell.core.definitions.kinds import KINDS
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.resources.backend import Backend
from stepwell.resources.definitions import store as definitions
from stepwell.resources.secrets import store as secrets
from stepwell.resources.sessions import store
from stepwell.resources.sessions.service import Session


class Me(View):
    id: UUID
    kind: str
    name: str
    roles: list[str]
    grants: list[str]

    @classmethod
    def about(cls, caller: Principal) -> Self:
        return cls.of(
            vars(caller), roles=sorted(caller.roles), grants=list(map(str, caller.grants))
        )


class Rights(View):
    """The actions that an account may take on one kind of resource."""

    run: list[str]
    """The names of the resources that it may run, in which `*` and `?` are wildcards."""
    write: list[str]
    create: bool
    list: bool


class RightsByKind(View):
    model_config = ConfigDict(extra="allow")

    __pydantic_extra__: dict[str, Rights]


class TemporalView(View):
    ui_url: str | None
    namespace: str


class SessionView(View):
    account: Me
    has_password: bool
    csrf_token: str
    """The token to send as X-CSRF-Token with every request but GET and HEAD."""
    expires_at: datetime
    temporal: TemporalView
    rights: RightsByKind


async def session_view(backend: Backend, session: Session) -> SessionView:
    caller, ui_url = session.caller, backend.settings.temporal_ui_url
    async with backend.db.connection() as sql:
        has_password = bool(await store.password_of(sql, caller.id))
        rights = {
            str(kind): _rights(caller, kind, await _existing(sql, caller, kind)) for kind in Kind
        }
    return SessionView(
        account=Me.about(caller),
        has_password=has_password,
        csrf_token=session.csrf_token,
        expires_at=session.expires_at,
        temporal=TemporalView(
            ui_url=ui_url and ui_url.rstrip("/"), namespace=backend.temporal.namespace
        ),
        rights=RightsByKind.of(rights),
    )


async def _existing(sql: Sql, caller: Principal, kind: Kind) -> Sequence[Resource]:
    """Return the resources that the caller may have rights to by ownership or by sharing."""
    if all(caller.may_all(action, kind) for action in Action):
        return []
    if kind is Kind.SECRET:
        return await secrets.resources(sql)
    if kind in KINDS:
        return list((await definitions.resources(sql, kind, with_deleted=True)).values())
    return []


def _rights(caller: Principal, kind: Kind, existing: Sequence[Resource]) -> Rights:
    def names(action: Action) -> list[str]:
        if caller.may_all(action, kind):
            return ["*"]
        return caller.patterns(action, kind) + [
            each.name
            for each in existing
            if caller.may(action, each) and not caller.may(action, Resource(kind, each.name))
        ]

    creates = (
        caller.may_all(Action.WRITE, kind)
        or bool(caller.patterns(Action.WRITE, kind))
        or (kind is Kind.SECRET and caller.is_admin)
    )
    return Rights(
        run=names(Action.RUN),
        write=names(Action.WRITE),
        create=creates,
        list=creates or bool(names(Action.READ)),
    )
