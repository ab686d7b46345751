"""Tracing and counting each request under its route, and not its path, which may hold a key."""

from opentelemetry.trace import SpanKind
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepwell.adapters.telemetry import metrics, tracing

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_PROBES = ("/healthz", "/readyz", "/metrics")


class RequestTelemetry:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PROBES:
            return await self._app(scope, receive, send)
        method, status = scope["method"] if scope["method"] in _METHODS else "OTHER", 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        parent = Headers(scope=scope).get(tracing.HEADER)
        with tracing.span(
            method, {"http.request.method": method}, SpanKind.SERVER, parent=parent
        ) as span:
            try:
                return await self._app(scope, receive, noting_status)
            finally:
                route = getattr(scope.get("route"), "path", "other")
                metrics.REQUESTS.labels(method, route, status).inc()
                span.update_name(f"{method} {route}")
                span.set_attributes({"http.route": route, "http.response.status_code": status})
                if status >= 500:
                    tracing.mark_failed(span, str(status))
