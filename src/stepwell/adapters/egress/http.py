"""HTTP through the guard."""

import asyncio
import os
import socket
import ssl
from collections.abc import AsyncIterator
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

    def __init__(self, guard: Guard, transport: AiohttpTransport) -> None:
        self._guard = guard
        self._transport = transport

    @classmethod
    @asynccontextmanager
    async def open(cls, guard: Guard) -> AsyncIterator["Http"]:
        # No shared limit on connections, which one slow host could use up.
        connector = aiohttp.TCPConnector(resolver=guard, limit=0)
        jar = aiohttp.DummyCookieJar()
        async with aiohttp.ClientSession(connector=connector, cookie_jar=jar) as session:
            yield cls(guard, AiohttpTransport(client=session))

    async def send(
        self, request: httpx.Request, *, timeout: float, follow_redirects: bool
    ) -> Reply:
        try:
            async with asyncio.timeout(timeout):
                for _ in range(_MOST_REDIRECTS + 1):
                    reply = await self._exchange(request)
                    if not (follow_redirects and (redirected := _redirected(request, reply))):
                        return reply
                    request = redirected
        except TimeoutError:
            raise Failure("timeout", f"there was no full answer within {timeout:g} s") from None
        except EgressRefused as refusal:
            raise Failure("egress_refused", str(refusal)) from None
        except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, ValueError) as error:
            raise Failure("connection_failed", _cause_of(error)) from None
        raise Failure("too_many_redirects", f"it was redirected more than {_MOST_REDIRECTS} times")

    async def _exchange(self, request: httpx.Request) -> Reply:
        url = request.url
        if url.scheme not in _DEFAULT_PORTS or not url.host:
            raise Failure("invalid_url", "the URL must begin with http:// or https:// and a host")
        self._guard.check_literal(url.raw_host.decode(), url.port or _DEFAULT_PORTS[url.scheme])
        response = await self._transport.handle_async_request(request)
        content = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > limits.OUTPUT_BYTES:
                    limit = megabytes(limits.OUTPUT_BYTES)
                    raise Failure("output_too_large", f"the answer is over the limit of {limit}")
        finally:
            await response.aclose()
        return Reply(
            response.status_code, response.headers, bytes(content), response.charset_encoding
        )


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
