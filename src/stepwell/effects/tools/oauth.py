"""OAuth 2 at the token endpoint: exchanging a code, and refreshing."""

import asyncio
import base64
import time
from contextlib import suppress
from urllib.parse import quote_plus, urlencode
from uuid import UUID

import httpx

from stepwell.adapters.egress.messages import Reply, Request
from stepwell.core import limits
from stepwell.core.definitions.connection import Connection
from stepwell.core.errors import Failure
from stepwell.core.incidents import IncidentCause
from stepwell.core.jsonvalue import Json, decode
from stepwell.core.masking import Masker
from stepwell.core.phrases import megabytes, one_line
from stepwell.effects.actor import Actor
from stepwell.effects.services import WorkerServices
from stepwell.resources.audit import store as audit
from stepwell.resources.backend import Backend
from stepwell.resources.change import changing
from stepwell.resources.connections import store
from stepwell.resources.connections.store import GrantRow, Tokens
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.incidents import reporting

_REQUEST_SECONDS = 20
_CLAIM_SECONDS = 40
_MARGIN_SECONDS = 60
_LONGEST_LIFE = 365 * 86400
_PAUSE = 0.1
_REVOKED = ("invalid_grant", "interaction_required", "bad_refresh_token", "invalid_refresh_token")
"""The errors that mean a revoked grant: the standard's first, then some providers' own."""


class OAuthClient:
    def __init__(self, owner: Actor, stored: Stored) -> None:
        self._owner = owner
        self._backend = owner.backend
        self._stored = stored
        self._connection = stored.read_as(Connection)

    async def access_token(self, rejected: str | None = None) -> str:
        """Return a fresh access token, other than the one that was `rejected`.

        Of all who find the token stale, only one refreshes it, since a refresh token may work only
        once.
        """
        try:
            return await self._fresh_token(rejected)
        except Failure as failure:
            async with changing(self._backend) as change:
                message = self._owner.masker.brief(f"A step could not sign in: {failure}")
                await reporting.report(
                    change, self._stored.id, IncidentCause.CONNECTION, failure.code, message
                )
            raise

    async def _fresh_token(self, rejected: str | None) -> str:
        await self._owner.executor()
        deadline = time.monotonic() + 2 * _CLAIM_SECONDS
        while time.monotonic() < deadline:
            async with self._backend.db.connection() as sql:
                grant = await store.grant(sql, self._stored.id, self._connection.terms)
                if not grant:
                    raise self._disconnected("is not connected")
                if grant.revocation:
                    raise self._disconnected(f"was revoked ({grant.revocation})")
                tokens = Tokens(**store.unsealed(self._backend.keyring, grant))
                if not grant.is_stale and tokens.access != rejected:
                    return tokens.access
                if not tokens.refresh:
                    raise self._disconnected("has a token that has run out, and none to renew it")
                is_ours = await store.claim_refresh(sql, grant, _CLAIM_SECONDS)
            if is_ours:
                # If the step is broken off now, the new tokens must still be kept.
                return await asyncio.shield(self._refresh(grant, tokens.refresh))
            await asyncio.sleep(_PAUSE)
        raise Failure(
            "oauth_failed", f'the token of "{self._stored.name}" was not refreshed in time'
        )

    def _disconnected(self, state: str) -> Failure:
        name = self._stored.name
        message = f'the connection "{name}" {state}. To connect it, run: stepwell connect {name}'
        return Failure("not_connected", message, is_permanent=True)

    async def _refresh(self, grant: GrantRow, token: str) -> str:
        try:
            tokens = await self.request({"grant_type": "refresh_token", "refresh_token": token})
        except Failure as failure:
            revocation = str(failure) if failure.code == "revoked" else None
            async with self._backend.db.connection() as sql:
                await store.fail_refresh(sql, grant, revocation)
            if revocation:
                raise self._disconnected(f"was revoked ({revocation})") from None
            message = f'the token of "{self._stored.name}" was not refreshed: {failure}'
            raise Failure("oauth_failed", message, retry_after=failure.retry_after) from None
        async with changing(self._backend) as change:
            await store.finish_refresh(change.sql, self._backend.keyring, grant, tokens)
            await reporting.resolve(change, self._stored.id, IncidentCause.CONNECTION)
        return tokens.access

    async def request(self, fields: dict[str, str]) -> Tokens:
        oauth = self._connection.oauth2
        assert oauth
        hidden = (fields.get(key) for key in ("code", "code_verifier", "refresh_token"))
        self._owner.masker.learn(*filter(None, hidden))
        secret = oauth.client_secret and (await self._owner.secret(oauth.client_secret)).strip()
        headers = {
            "accept": "application/json",
            "content-type": "application/x-www-form-urlencoded",
            "user-agent": "Stepwell",
        }
        form = {**fields, "client_id": oauth.client_id}
        if secret and oauth.client_auth == "basic":
            pair = f"{quote_plus(form.pop('client_id'))}:{quote_plus(secret)}"
            self._owner.masker.learn(credentials := base64.b64encode(pair.encode()).decode())
            headers["authorization"] = f"Basic {credentials}"
        elif secret:
            form["client_secret"] = secret
        request = Request(
            "POST", httpx.URL(oauth.settings.token_url), headers, urlencode(form).encode()
        )
        reply = await self._owner.services.http.send(
            request, timeout=_REQUEST_SECONDS, follow_redirects=False
        )
        return self._tokens_in(reply, fields.get("refresh_token"))

    def _tokens_in(self, reply: Reply, old_refresh: str | None) -> Tokens:
        if reply.size > limits.LIGHT_BYTES:
            limit = megabytes(limits.LIGHT_BYTES)
            raise Failure("oauth_failed", f"the provider's answer is over the limit of {limit}")
        answer: dict[str, Json] = {}
        with suppress(ValueError, TypeError):
            answer = dict(decode(reply.content))
        if not isinstance(access := answer.get("access_token"), str) or not access:
            said = (answer.get(key) for key in ("error", "error_description"))
            cause = ": ".join(map(str, filter(None, said))) or f"{reply.status}, with no token"
            raise Failure(
                "revoked" if answer.get("error") in _REVOKED else "oauth_failed",
                f"the provider answered {one_line(self._owner.masker.start_of(cause, 300))}",
                retry_after=reply.retry_after or 0,
            )
        fresh_for = None
        with suppress(KeyError, TypeError, ValueError):
            life = min(max(int(answer["expires_in"]), 0), _LONGEST_LIFE)
            fresh_for = life - min(_MARGIN_SECONDS, life / 2)
        return Tokens(access, answer.get("refresh_token") or old_refresh, fresh_for)


async def exchange_code(backend: Backend, services: WorkerServices, id_: UUID) -> None:
    """Exchange an authorization code for tokens.

    This errand is tried only once, since a person is waiting in a browser for the result.
    """
    async with backend.db.connection() as sql:
        if not (authorization := await store.take(sql, id_)):
            return
        stored = await definitions.get(sql, authorization.connection_id)
    connection = stored.read_as(Connection)
    try:
        if stored.deleted_at or not connection.oauth2 or connection.terms != authorization.terms:
            raise Failure("changed", "it has been changed since this link was made")
        client = OAuthClient(Actor(backend, services, stored.owner_id, None, Masker()), stored)
        fields = store.unsealed(backend.keyring, authorization)
        tokens = await client.request({"grant_type": "authorization_code", **fields})
    except Failure as failure:
        async with backend.db.connection() as sql:
            message = f'"{stored.name}" was not connected: {str(failure).rstrip(".")}.'
            await store.close(sql, id_, message)
        return
    async with changing(backend) as change:
        sql = change.sql
        await reporting.resolve(change, stored.id, IncidentCause.CONNECTION)
        await store.put_grant(sql, backend.keyring, authorization, tokens)
        await store.close(sql, id_, None)
        await audit.record(sql, authorization.asked_by, "connection.connected", stored.resource)
