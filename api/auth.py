"""Authentication of HTTP requests. It stands in front of the router, so no route can forget it."""

import hmac
from urllib.parse import urlsplit

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from stepwell.api import cookies
from stepwell.api.errors import refusal_response
from stepwell.core.access import Principal
from stepwell.core.cause import HEADER, REQUEST_CAUSE, Cause
from stepwell.core.errors import Forbidden, Refusal, Unauthenticated
from stepwell.core.fairness import Share, charged_to
from stepwell.resources.api_keys import service as api_keys
from stepwell.resources.backend import Backend
from stepwell.resources.sessions import service as sessions
from stepwell.resources.sessions.service import Session

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/metrics", "/openapi.json", "/schema.json"})
HOOKS = "/hooks/"
SELF_GUARDED = (HOOKS, "/files/", "/oauth/")
"""Each address under these checks a key, a signature or a token of its own."""
_SIGN_IN = ("POST", "/v1/session")
_STARTS = ("/runs", "/jobs", "/events", "/webhooks")


class Authentication:
    """Middleware that identifies the caller of each path that is not public or self-guarded."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with charged_to(_share_of(scope)):
            await self._authenticate(scope, receive, send)

    async def _authenticate(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope["type"] != "lifespan"
            and scope["path"] not in PUBLIC_PATHS
            and not scope["path"].startswith(SELF_GUARDED)
        ):
            request = Request(scope)
            try:
                if (request.method, scope["path"]) == _SIGN_IN:
                    _require_own_origin(self._backend, request)
                else:
                    scope["user"], scope["auth"] = await identify(self._backend, request)
                    REQUEST_CAUSE.set(Cause.from_header(request.headers.get(HEADER)))
            except Refusal as refusal:
                return await refusal_response(refusal)(scope, receive, send)
        return await self._app(scope, receive, send)


def _share_of(scope: Scope) -> Share:
    """Tell requests apart before a connection is spent on them: by hook, or else by caller.

    What one caller starts is also told apart by the definition, whose name is in the path.
    """
    if scope["type"] == "lifespan" or scope["path"].startswith(HOOKS):
        return Share(scope.get("path", ""))
    request = Request(scope)
    caller = request.headers.get("authorization") or cookies.SESSION.read(request)
    is_start = request.method == "POST" and scope["path"].endswith(_STARTS)
    return Share(f"{hash(caller)} {scope['path'] if is_start else ''}")


async def identify(
    backend: Backend, request: Request, *, is_counted: bool = True
) -> tuple[Principal, Session | None]:
    """Return the caller, with their rights as they are now, and their session if they have one."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and key.strip():
        return await api_keys.authenticate(backend.db, key.strip(), is_counted=is_counted), None
    token = cookies.SESSION.read(request)
    if not token or not request.scope["path"].startswith("/v1/"):
        raise Unauthenticated('Send an API key in the header "Authorization: Bearer KEY".')
    session = await sessions.authenticate(backend.db, token)
    if request.method not in ("GET", "HEAD"):
        _require_own_origin(backend, request)
        given = request.headers.get("x-csrf-token", "")
        if not hmac.compare_digest(given.encode(), session.csrf_token.encode()):
            raise Forbidden("X-CSRF-Token is missing, or is another session's. Try again.")
    return session.caller, session


def _require_own_origin(backend: Backend, request: Request) -> None:
    """Refuse a request from another site's page. Only browsers send an `Origin` header."""
    own = (request.headers.get("host"), urlsplit(backend.settings.public_url).netloc)
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] not in own:
        raise Forbidden(
            "The request came from a page of another site. "
            "If that is the console's own address, set STEPWELL_PUBLIC_URL to it."
        )
