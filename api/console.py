"""Serving the console's files.

They hold no data and need no key. This answers in front of authentication and hands nothing to
the router, so no route becomes public by it.
"""

import asyncio
import secrets
from pathlib import Path

from fastapi import Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from stepwell.api.auth import PUBLIC_PATHS, SELF_GUARDED
from stepwell.api.errors import refusal_response
from stepwell.core.errors import NotFound

BUILT = Path(__file__).parents[1] / "console"

_API_PREFIXES = {path.strip("/") for path in ("/v1", "/mcp", *PUBLIC_PATHS, *SELF_GUARDED)}
_NOT_BUILT = (
    "The console is not built. In the checkout, run `make install`, and reload this page.\n"
    "The API works without it: see /openapi.json.\n"
)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    "img-src 'self' data: blob:; font-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


class Console:
    """Middleware that answers a GET outside the API's paths with a file or the console's page."""

    def __init__(self, app: ASGIApp, folder: Path = BUILT) -> None:
        self._app = app
        self._index = folder / "index.html"
        self._files = StaticFiles(directory=folder, check_dir=False)
        self._serve = GZipMiddleware(self._answer, compresslevel=6)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = (
            scope.get("method") in ("GET", "HEAD") and _first_segment(scope) not in _API_PREFIXES
        )
        await (self._serve if is_ours else self._app)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_asset = _first_segment(scope) == "assets"
        if response := await self._file(scope):
            # An asset's name holds a hash of its content.
            lasting = "public, max-age=31536000, immutable"
            response.headers["Cache-Control"] = lasting if is_asset else "no-cache"
        elif is_asset:
            response = refusal_response(NotFound("There is no such file. Reload the console."))
        else:
            response = await asyncio.to_thread(self._page)
        await response(scope, receive, send)

    async def _file(self, scope: Scope) -> Response | None:
        if (path := self._files.get_path(scope)) == self._index.name:
            return None
        try:
            return await self._files.get_response(path, scope)
        except HTTPException:
            return None

    def _page(self) -> Response:
        try:
            page = self._index.read_text(encoding="utf-8")
        except FileNotFoundError:
            return PlainTextResponse(_NOT_BUILT, 503)
        nonce = secrets.token_urlsafe(16)
        headers = {
            "Content-Security-Policy": _POLICY.format(nonce=nonce),
            "Cross-Origin-Opener-Policy": "same-origin",
        }
        return HTMLResponse(page.replace("__CSP_NONCE__", nonce), headers=headers)


def _first_segment(scope: Scope) -> str:
    return str(scope["path"]).lstrip("/").partition("/")[0]
