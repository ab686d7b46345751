"""Connects an OAuth connection. A worker exchanges the code, so the API needs no secret."""

import base64
import hashlib
import re
import secrets
from datetime import datetime
from typing import Literal
from urllib.parse import quote, urlencode

from stepwell.core.access import Action, Kind, Principal
from stepwell.core.definitions.connection import Connection
from stepwell.core.errors import Conflict, Invalid, Unavailable
from stepwell.core.view import View
from stepwell.db.database import Sql
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.connections import store
from stepwell.resources.definitions import rights
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand
from stepwell.resources.errands.waiting import until_done

CALLBACK_PATH = "/oauth/callback"

_OFFER_SECONDS = 600
_EXCHANGE_SECONDS = 60


class AuthorizationView(View):
    url: str
    """The provider's consent page. It works once, within ten minutes."""
    redirect_uri: str
    """The address that must be registered for the client at the provider."""


class GrantView(View):
    status: Literal["CONNECTED", "NOT_CONNECTED", "REVOKED"]
    connected_by: str | None = None
    connected_at: datetime | None = None
    revocation: str | None = None
    """What the provider said when it refused the tokens."""


async def _oauth_connection(sql: Sql, caller: Principal, action: Action, name: str) -> Stored:
    stored = await rights.authorized(sql, caller, action, Kind.CONNECTION, name)
    if action is Action.WRITE:  # Another account behind it is as good as another address.
        await rights.require_acting_as(sql, caller, stored)
    if not stored.read_as(Connection).oauth2:
        raise Conflict(f'"{name}" does not use OAuth. It works as soon as its secrets are set.')
    return stored


async def grant_of(backend: Backend, caller: Principal, name: str) -> GrantView:
    async with backend.db.connection() as sql:
        stored = await _oauth_connection(sql, caller, Action.READ, name)
        grant = await store.grant(sql, stored.id, stored.read_as(Connection).terms)
    if not grant:
        return GrantView(status="NOT_CONNECTED")
    return GrantView.of(grant, status="REVOKED" if grant.revocation else "CONNECTED")


async def disconnect(backend: Backend, caller: Principal, name: str) -> GrantView:
    async with backend.db.transaction() as sql:
        stored = await _oauth_connection(sql, caller, Action.WRITE, name)
        await store.delete_grant(sql, stored.id)
        await audit.record(sql, caller.name, "connection.disconnected", stored.resource)
    return GrantView(status="NOT_CONNECTED")


async def authorize(backend: Backend, caller: Principal, name: str) -> AuthorizationView:
    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
    redirect_uri = backend.settings.public_url + CALLBACK_PATH
    async with backend.db.transaction() as sql:
        stored = await _oauth_connection(sql, caller, Action.WRITE, name)
        connection = stored.read_as(Connection)
        if connection.unusable_because:
            raise Conflict(connection.unusable_because)
        fields = {"code_verifier": verifier, "redirect_uri": redirect_uri}
        await store.offer(
            sql,
            backend.keyring,
            stored.id,
            connection.terms,
            _digest(state),
            caller.name,
            fields,
            _OFFER_SECONDS,
        )
    assert connection.oauth2
    settings = connection.oauth2.settings
    query = {
        **settings.parameters,
        **({"scope": " ".join(settings.scopes)} if settings.scopes else {}),
        "response_type": "code",
        "client_id": connection.oauth2.client_id,
        "redirect_uri": redirect_uri,
        "state": state,
        "code_challenge": base64.urlsafe_b64encode(_digest(verifier)).decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    address = settings.authorize_url + ("&" if "?" in settings.authorize_url else "?")
    return AuthorizationView(
        url=address + urlencode(query, quote_via=quote, errors="replace"), redirect_uri=redirect_uri
    )


async def receive_answer(backend: Backend, state: str, code: str, error: str) -> str:
    """Take the answer that a provider sent through a browser, and return what to tell the user."""
    if not code:
        # Anyone can make such a link, so it must not put their words on this page.
        cause = error if re.fullmatch("[a-z_]{1,40}", error) else "no code"
        raise Invalid(f"Nothing was connected: the provider answered with {cause}.")
    async with changing(backend) as change:
        if not (id_ := await store.answer(change.sql, backend.keyring, _digest(state), code)):
            raise Invalid(
                "This link was used already, or is over ten minutes old. Ask for another."
            )
        await Errand.EXCHANGE_CODE.send(change, id_)
    await until_done(backend, Errand.EXCHANGE_CODE, id_, _EXCHANGE_SECONDS)
    async with backend.db.connection() as sql:
        authorization = await store.authorization(sql, id_)
        if not authorization or authorization.stage != "done":
            raise Unavailable("The exchange with the provider was interrupted. Connect again.")
        if authorization.error:
            raise Invalid(authorization.error)
        stored = await definitions.get(sql, authorization.connection_id)
    return f'"{stored.name}" is connected. You can close this page.'


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
