"""Authentication. It stands in front of the router, so no route can forget it."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from stepwell.api.errors import refusal_response
from stepwell.core.errors import Refusal, Unauthenticated
from stepwell.resources.api_keys import service as api_keys
from stepwell.resources.backend import Backend

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/openapi.json", "/schema.json"})
HOOKS = "/hooks/"
SELF_GUARDED = (HOOKS, "/files/", "/oauth/")
"""Each address under these checks a key, a signature or a token of its own."""


class Authentication:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope["type"] != "lifespan"
            and scope["path"] not in PUBLIC_PATHS
            and not scope["path"].startswith(SELF_GUARDED)
        ):
            try:
                scope["user"] = await api_keys.authenticate(self._backend.db, _key_in(scope))
            except Refusal as refusal:
                return await refusal_response(refusal)(scope, receive, send)
        return await self._app(scope, receive, send)


def _key_in(scope: Scope) -> str:
    scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthenticated('Send an API key in the header "Authorization: Bearer KEY".')
    return key.strip()
