"""The HTTP client whose requests go through the egress guard."""

import os
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import aiohttp
import httpx
from opentelemetry.trace import SpanKind
from yarl import URL

from stepwell.adapters.egress.guard import EgressRefused, Guard
from stepwell.adapters.egress.messages import (
    Admit,
    BeforeWriting,
    Exchange,
    Reply,
    Request,
    same_origin,
)
from stepwell.adapters.egress.spool import Spool
from stepwell.adapters.telemetry import tracing
from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.phrases import megabytes
from stepwell.core.timeouts import WorkTimeout

_MOST_REDIRECTS = 10
_DEFAULT_PORTS = {"http": 80, "https": 443}
_CROSS_ORIGIN_HEADERS = ("accept", "accept-encoding", "content-type", "user-agent")


async def _at_once(_url: httpx.URL, exchange: Exchange) -> Reply:
    return await exchange(None)


class Http:
    """Sends users' requests to the addresses that the guard permits.

    A Failure's message never repeats any part of the URL, which may be a secret.
    """

    def __init__(
        self,
        guard: Guard,
        direct: aiohttp.ClientSession,
        to_proxies: aiohttp.ClientSession,
        proxies: Mapping[str, str],
    ) -> None:
        self._guard = guard
        self._direct = direct
        self._to_proxies = to_proxies
        self._proxies = proxies

    @classmethod
    @asynccontextmanager
    async def open(cls, guard: Guard, proxies: Mapping[str, str]) -> AsyncIterator["Http"]:
        # The operator chose the proxies, so their own addresses are not the guard's business.
        async with _session(guard) as guarded, _session(None) as unguarded:
            yield cls(guard, guarded, unguarded, proxies)

    async def send(
        self,
        request: Request,
        *,
        timeout: float,
        follow_redirects: bool,
        stays_on_origin: bool = False,
        admit: Admit = _at_once,
    ) -> Reply:
        async with network_failures(timeout):
            for _ in range(_MOST_REDIRECTS + 1):
                exchange = partial(self._exchange, request, None, limits.OUTPUT_BYTES)
                reply = await admit(request.url, exchange)
                if reply.size > limits.OUTPUT_BYTES:
                    limit = megabytes(limits.OUTPUT_BYTES)
                    raise Failure("output_too_large", f"the answer is over the limit of {limit}")
                if not (follow_redirects and (redirected := _redirected(request, reply))):
                    return reply
                if stays_on_origin and not same_origin(request.url, redirected.url):
                    message = "it was redirected to another host, which must not see its key"
                    raise Failure("connection_mismatch", message, is_permanent=True)
                request = redirected
        raise Failure("too_many_redirects", f"it was redirected more than {_MOST_REDIRECTS} times")

    async def deliver(
        self, request: Request, timeout: float, enough: int, proxy: str | None
    ) -> Reply:
        """Make one exchange, and read no more than about `enough` bytes of the answer."""
        if proxy and proxy not in self._proxies:
            raise Failure("unknown_proxy", f'this worker has no proxy named "{proxy}"')
        async with network_failures(timeout):
            if proxy:
                await self._guard.resolve(request.url.raw_host.decode(), _port_of(request.url))
            return await self._exchange(request, proxy, enough, None)

    async def _exchange(
        self, request: Request, proxy: str | None, enough: int, before: BeforeWriting | None
    ) -> Reply:
        self._guard.check_literal(request.url.raw_host.decode(), _port_of(request.url))
        # No part of the URL is exported, since even its host may come from a secret.
        attributes = {"http.request.method": request.method}
        with tracing.span(request.method, attributes, SpanKind.CLIENT) as span:
            if span.is_recording():
                request.headers[tracing.HEADER] = tracing.current()
            try:
                reply = await self._read(request, proxy, enough, before)
            except BaseException as error:
                tracing.mark_failed(span, type(error).__name__)
                raise
            span.set_attribute("http.response.status_code", reply.status)
            if reply.status >= 400:
                tracing.mark_failed(span, str(reply.status))
            return reply

    async def _read(
        self, request: Request, proxy: str | None, enough: int, before: BeforeWriting | None
    ) -> Reply:
        content = Spool()
        async with (self._to_proxies if proxy else self._direct).request(
            request.method,
            URL(str(request.url), encoded=True),
            headers=request.headers,
            data=request.content or None,
            allow_redirects=False,
            proxy=self._proxies[proxy] if proxy else None,
            trace_request_ctx={"before_writing": before},
        ) as response:
            while len(content) <= enough and (chunk := await response.content.readany()):
                content.write(chunk)
        return Reply(response.status, httpx.Headers(response.raw_headers), content, request)


def _session(guard: Guard | None) -> aiohttp.ClientSession:
    # Connections have no shared limit, because one slow host could use it up.
    connector = aiohttp.TCPConnector(resolver=guard, limit=0)
    trace = aiohttp.TraceConfig()
    trace.on_request_headers_sent.append(_before_writing)
    return aiohttp.ClientSession(
        trace_configs=[trace],
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),  # One user's cookies are not for the next.
        skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
        timeout=aiohttp.ClientTimeout(total=None),
    )


async def _before_writing(
    _session: aiohttp.ClientSession, context: SimpleNamespace, _headers: object
) -> None:
    """Await the request's own function. aiohttp gives this signal just before it writes."""
    if before := context.trace_request_ctx["before_writing"]:
        await before()


def _port_of(url: httpx.URL) -> int:
    if url.scheme not in _DEFAULT_PORTS or not url.host:
        raise Failure("invalid_url", "the URL must begin with http:// or https:// and a host")
    return url.port or _DEFAULT_PORTS[url.scheme]


@asynccontextmanager
async def network_failures(timeout: float) -> AsyncIterator[None]:
    """Limit an exchange to `timeout` seconds, and turn its network errors into Failures."""
    try:
        async with WorkTimeout(timeout).running():
            yield
    except TimeoutError:
        raise Failure("timeout", f"there was no full answer within {timeout:g} s") from None
    except EgressRefused as refusal:
        raise Failure("egress_refused", str(refusal), is_permanent=True) from None
    except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, ValueError, OSError) as error:
        raise Failure("connection_failed", _cause_of(error)) from None


def _redirected(request: Request, reply: Reply) -> Request | None:
    if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
        return None
    url = request.url.join(reply.headers["location"])
    headers = {
        name: value
        for name, value in request.headers.items()
        # Any header that a user set may be a credential.
        if name in _CROSS_ORIGIN_HEADERS or same_origin(request.url, url)
        if name not in ("host", "content-length")
    }
    becomes_get = (reply.status == 303 and request.method != "HEAD") or (
        reply.status in (301, 302) and request.method == "POST"
    )
    if becomes_get:
        headers.pop("content-type", None)
        return Request("GET", url, headers)
    return Request(request.method, url, headers, request.content)


def _cause_of(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    match error:
        case socket.gaierror():
            return "the host name was not found"
        case ssl.SSLError():
            return f"TLS failed ({error.reason})"
        case OSError(errno=int(number)):
            return f"the connection failed ({os.strerror(number)})"
        case _:
            return f"the exchange failed ({type(error).__name__})"
