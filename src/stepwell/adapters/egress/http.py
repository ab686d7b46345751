"""HTTP through the guard."""

import asyncio
import os
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from stepwell.adapters.egress.guard import EgressRefused, Guard
from stepwell.core import limits
from stepwell.core.errors import Failure
from stepwell.core.phrases import megabytes

_MOST_REDIRECTS = 10
_DEFAULT_PORTS = {"http": 80, "https": 443}
_CROSS_ORIGIN_HEADERS = ("accept", "accept-encoding", "content-type", "user-agent")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    content: bytes
    charset: str | None


class Http:
    """Requests go straight to the transport: a client would keep one user's cookies for the next.

    A Failure's message never repeats any part of the URL, which may be a secret.
    """

    def __init__(
        self, guard: Guard, direct: AiohttpTransport, proxies: Mapping[str, AiohttpTransport]
    ) -> None:
        self._guard = guard
        self._direct = direct
        self._proxies = proxies

    @classmethod
    @asynccontextmanager
    async def open(cls, guard: Guard, proxies: Mapping[str, str]) -> AsyncIterator["Http"]:
        # The operator chose the proxies, so their own addresses are not the guard's business.
        async with _session(guard) as guarded, _session(None) as unguarded:
            through = {
                name: AiohttpTransport(client=unguarded, proxy=httpx.Proxy(url))
                for name, url in proxies.items()
            }
            yield cls(guard, AiohttpTransport(client=guarded), through)

    async def send(
        self, request: httpx.Request, *, timeout: float, follow_redirects: bool
    ) -> Reply:
        async with _explained(timeout):
            for _ in range(_MOST_REDIRECTS + 1):
                reply = await self._exchange(request, self._direct, limits.OUTPUT_BYTES)
                if len(reply.content) > limits.OUTPUT_BYTES:
                    limit = megabytes(limits.OUTPUT_BYTES)
                    raise Failure("output_too_large", f"the answer is over the limit of {limit}")
                if not (follow_redirects and (redirected := _redirected(request, reply))):
                    return reply
                request = redirected
        raise Failure("too_many_redirects", f"it was redirected more than {_MOST_REDIRECTS} times")

    async def deliver(
        self, request: httpx.Request, timeout: float, enough: int, proxy: str | None
    ) -> Reply:
        """One exchange, of whose answer no more than about `enough` bytes are read."""
        if proxy and proxy not in self._proxies:
            raise Failure("unknown_proxy", f'this worker has no proxy named "{proxy}"')
        async with _explained(timeout):
            if proxy:
                await self._guard.resolve(request.url.raw_host.decode(), _port_of(request.url))
            return await self._exchange(
                request, self._proxies[proxy] if proxy else self._direct, enough
            )

    async def _exchange(
        self, request: httpx.Request, transport: AiohttpTransport, enough: int
    ) -> Reply:
        self._guard.check_literal(request.url.raw_host.decode(), _port_of(request.url))
        response = await transport.handle_async_request(request)
        content = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > enough:
                    break
        finally:
            await response.aclose()
        return Reply(
            response.status_code, response.headers, bytes(content), response.charset_encoding
        )


def _session(guard: Guard | None) -> aiohttp.ClientSession:
    # No shared limit on connections, which one slow host could use up.
    connector = aiohttp.TCPConnector(resolver=guard, limit=0)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


def _port_of(url: httpx.URL) -> int:
    if url.scheme not in _DEFAULT_PORTS or not url.host:
        raise Failure("invalid_url", "the URL must begin with http:// or https:// and a host")
    return url.port or _DEFAULT_PORTS[url.scheme]


@asynccontextmanager
async def _explained(timeout: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout):
            yield
    except TimeoutError:
        raise Failure("timeout", f"there was no full answer within {timeout:g} s") from None
    except EgressRefused as refusal:
        raise Failure("egress_refused", str(refusal)) from None
    except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, ValueError, OSError) as error:
        raise Failure("connection_failed", _cause_of(error)) from None


def _redirected(request: httpx.Request, reply: Reply) -> httpx.Request | None:
    if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
        return None
    url = request.url.join(reply.headers["location"])
    headers = {
        name: value
        for name, value in request.headers.items()
        # Any header that a user set may be a credential.
        if name in _CROSS_ORIGIN_HEADERS or _keeps_credentials(request.url, url)
        if name not in ("host", "content-length")
    }
    becomes_get = (reply.status == 303 and request.method != "HEAD") or (
        reply.status in (301, 302) and request.method == "POST"
    )
    if becomes_get:
        headers.pop("content-type", None)
        return httpx.Request("GET", url, headers=headers)
    return httpx.Request(request.method, url, headers=headers, content=request.content)


def _keeps_credentials(old: httpx.URL, new: httpx.URL) -> bool:
    return old.netloc == new.netloc and new.scheme in (old.scheme, "https")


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
