"""Using a connection: its credentials go to its own hosts, and come back to nobody."""

import base64
from dataclasses import dataclass, field, replace
from typing import Self

import httpx

from stepwell.adapters.egress.messages import Admit, Reply, Request, with_parameter
from stepwell.core.access import Action, Kind
from stepwell.core.definitions.connection import Connection
from stepwell.core.errors import Failure
from stepwell.core.masking import SHORTEST_ANYWHERE, Masker
from stepwell.effects.actor import Actor
from stepwell.effects.tools.oauth import OAuthClient
from stepwell.resources.definitions import store as definitions
from stepwell.resources.definitions.store import Stored
from stepwell.resources.pacing.turns import Limit


@dataclass(frozen=True)
class OpenConnection:
    """A connection that is in use, which adds its credentials to requests."""

    owner: Actor
    """The connection's owner, who reads its secrets. They are masked in the work of its user."""
    stored: Stored
    scrubber: Masker = field(default_factory=Masker)
    """A masker of the credentials sent. Unlike secrets, they are kept from later steps too."""

    @classmethod
    async def open(cls, actor: Actor, name: str) -> Self:
        stored = await usable(actor, Kind.CONNECTION, name)
        if cause := stored.read_as(Connection).unusable_because:
            raise Failure("broken_plugin", cause, is_permanent=True)
        return cls(replace(actor, executor_id=stored.owner_id), stored)

    @property
    def definition(self) -> Connection:
        return self.stored.read_as(Connection)

    @property
    def limit(self) -> Limit | None:
        rate, whose = self.definition.rate_limit, f'the connection "{self.stored.name}"'
        return Limit.of(rate, whose, self.stored.id) if rate else None

    async def secret(self, name: str | None) -> str:
        try:
            return self._note((await self.owner.secret(name)).strip("\r\n")) if name else ""
        except Failure as failure:
            message = f'The connection "{self.stored.name}" cannot be used. {failure}'
            raise Failure(failure.code, message, is_permanent=True) from None

    def _note(self, credential: str) -> str:
        self.owner.masker.learn(credential)
        # Some services want "x" for a password. Taking that out of an answer may spoil it, which
        # is worth it only to keep the password from another account.
        is_borrowed = self.owner.masker.account_id not in (None, self.stored.owner_id)
        if is_borrowed or len(credential) >= SHORTEST_ANYWHERE:
            self.scrubber.learn(credential)
        return credential

    def covers(self, url: httpx.URL) -> bool:
        return self.definition.covers(url.scheme, url.raw_host.decode(), url.port)

    async def send(
        self, request: Request, *, timeout: float, follow_redirects: bool, admit: Admit
    ) -> Reply:
        # A Host header of the user's own could reach another site behind the same address.
        host = request.url.netloc.decode()
        if not self.covers(request.url) or request.headers.get("host", host) != host:
            where = ", ".join([self.definition.base, *self.definition.hosts])
            message = f'the connection "{self.stored.name}" is only for {where}'
            raise Failure("connection_mismatch", message, is_permanent=True)

        async def send_with(token: str | None) -> Reply:
            key = self.definition.api_key
            return await self.owner.services.http.send(
                await self._signed(request, token),
                timeout=timeout,
                follow_redirects=follow_redirects,
                # Headers stay behind when a redirect leads elsewhere. A query may be passed on.
                stays_on_origin=bool(key and key.query),
                admit=admit,
            )

        if not self.definition.oauth2:
            return await send_with(None)
        oauth = OAuthClient(self.owner, self.stored)
        reply = await send_with(token := await oauth.access_token())
        # A redirect that changed the method means that the request was carried out. One that left
        # the token behind means that it is not the token which was refused.
        refused = reply.request
        if (
            reply.status == 401
            and refused.method == request.method
            and "authorization" in refused.headers
        ):
            reply = await send_with(await oauth.access_token(rejected=token))
        return reply

    async def _signed(self, request: Request, token: str | None) -> Request:
        url, headers = request.url, request.headers.copy()
        if token:
            headers["authorization"] = f"Bearer {self._note(token)}"
        elif basic := self.definition.basic:
            user = await self.secret(basic.username_secret) or basic.username
            pair = f"{user}:{await self.secret(basic.password_secret)}".encode(errors="replace")
            headers["authorization"] = f"Basic {self._note(base64.b64encode(pair).decode())}"
        elif key := self.definition.api_key:
            value = (await self.secret(key.secret)).strip()
            if key.query:
                url = with_parameter(url, key.query, value)
            else:
                usual = "" if key.header else "Bearer "
                prefix = usual if key.prefix is None else key.prefix
                headers[(key.header or "authorization").lower()] = prefix + value
        return Request(request.method, url, headers, request.content)


async def usable(actor: Actor, kind: Kind, name: str) -> Stored:
    """Return a connection or a toolset that the executor may use now. Raises Failure."""
    executor = await actor.executor()
    async with actor.backend.db.connection() as sql:
        stored = await definitions.find(sql, kind, name)
    if not stored or stored.deleted_at or not executor.may(Action.RUN, stored.resource):
        raise Failure(
            "no_access",
            f"No access to '{name}': there is no such {kind.noun}, or \"{executor.name}\" neither "
            f"owns it nor has the grant {kind}:{name}:run.",
            is_permanent=True,
        )
    return stored
