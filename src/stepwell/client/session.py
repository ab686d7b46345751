"""Sending requests, and sending them again where that is safe."""

import io
import json
import random
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, BinaryIO, Generic, TypeVar
from urllib.parse import quote

import httpx
from pydantic_core import to_jsonable_python

from stepwell.client.errors import BY_STATUS, ApiError, Unreachable
from stepwell.client.wire import Awaiting, Blocking, complete
from stepwell.core.errors import SetupError
from stepwell.core.jsonvalue import Json

W = TypeVar("W", bound=Blocking | Awaiting)

_LONGEST_PAUSE = 60
"""If the server asks for a longer pause, the caller decides whether to wait."""
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_TRANSIENT_STATUSES = (502, 503, 504)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: Json = None
    query: Mapping[str, Any] = field(default_factory=dict)
    file: BinaryIO | None = None
    """A file that is sent in place of a body."""
    idempotency_key: str | None = None
    is_repeatable: bool = False
    """Whether sending the request twice is the same as sending it once, even with no key."""


def segment(part: str) -> str:
    """Escape text as one part of a path, so that a ".." is refused by the server, not resolved."""
    return quote(part, safe="").replace(".", "%2E")


def path_of(*parts: str) -> str:
    if "" in parts:
        raise ValueError("A name, an id or a path cannot be empty.")
    return "/v1/" + "/".join(map(segment, parts))


def payload_request(url: str, **query: Any) -> Request:
    """Make a request to the address of an omitted value, which has a query of its own."""
    address = httpx.URL(url)
    return Request("GET", address.path, query={**address.params, **query})


def to_text(value: Json) -> str:
    """Encode a value as JSON, with times, decimals, UUIDs and models as pydantic writes them."""
    return json.dumps(value, allow_nan=False, separators=(",", ":"), default=to_jsonable_python)


class Session(Generic[W]):
    def __init__(
        self, wire: type[W], url: str, api_key: str, retries: int, timeout: float = 300
    ) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https"):
            raise SetupError(f'"{url}" is not an address such as https://stepwell.example.com.')
        if not (key := api_key.strip()).isascii() or not key.isprintable():
            raise SetupError("The API key holds characters that no key has. Copy it again.")
        self.url, self._key, self._retries = url, key, retries
        self.wire: W = wire(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(timeout, connect=min(5, timeout)),
            # A proxy from the environment cannot reach this machine's loopback.
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )

    async def ask(self, request: Request) -> Json:
        response, content = await self._answer(request, None)
        if response.status_code == 204:
            return None
        if response.headers.get("content-type") != "application/json":
            raise self._error_in(response, content)
        return json.loads(content)

    async def get(self, path: str, /, **query: Any) -> Json:
        return await self.ask(Request("GET", path, query=query))

    def read_whole(self, url: str) -> Json:
        """Download an omitted value. This blocks on either wire, and works after closing too."""
        session = Session(Blocking, self.url, self._key, self._retries)
        with session.wire.http:
            return complete(session.ask(payload_request(url, whole=True)))

    async def pages(self, path: str, /, **query: Any) -> AsyncIterator[Json]:
        request = Request("GET", path, query=query)
        while True:
            yield (page := await self.ask(request))
            if page["nextCursor"] is None:
                return
            request = replace(request, query={**query, "cursor": page["nextCursor"]})

    async def download(self, path: str, file: BinaryIO, /, **query: Any) -> None:
        await self._answer(Request("GET", path, query=query), file)

    async def _answer(
        self, request: Request, into: BinaryIO | None
    ) -> tuple[httpx.Response, bytes]:
        """Return the first successful response, and its content unless that went `into` a file."""
        is_safe = bool(request.method == "GET" or request.is_repeatable or request.idempotency_key)
        file = request.file
        start = file.tell() if file and file.seekable() else None
        retries = 0 if file and start is None else self._retries
        for tries in count():
            buffer, asked_pause, is_written = io.BytesIO(), None, False
            try:
                response = await self.wire.send(self._built(request, start))
                is_written = into is not None and response.is_success
                await self.wire.receive(response, into if into and is_written else buffer)
            except httpx.TransportError as cause:
                reason = str(cause).rstrip(".") or type(cause).__name__
                error: Exception = Unreachable(f"Cannot reach Stepwell at {self.url}: {reason}.")
                may_retry = isinstance(cause, _NEVER_SENT) or (is_safe and not is_written)
            else:
                if response.is_success:
                    break
                error = self._error_in(response, buffer.getvalue())
                status, asked_pause = response.status_code, _retry_after(response)
                may_retry = status == 429 or (is_safe and status in _TRANSIENT_STATUSES)
            if not may_retry or tries >= retries or (asked_pause or 0) > _LONGEST_PAUSE:
                raise error
            backoff = min(8, 0.5 * 2**tries) * random.uniform(0.5, 1)
            await self.wire.sleep(asked_pause or backoff)
        return response, buffer.getvalue()

    def _built(self, request: Request, start: int | None) -> httpx.Request:
        headers, content = {}, None
        if request.idempotency_key:
            headers[b"Idempotency-Key"] = request.idempotency_key.encode()
        if file := request.file:
            headers[b"Content-Type"] = b"application/octet-stream"
            if start is not None:  # The server can then refuse a large file before it is sent.
                headers[b"Content-Length"] = b"%d" % (file.seek(0, io.SEEK_END) - start)
                file.seek(start)
        elif request.body is not None:
            headers[b"Content-Type"], content = b"application/json", to_text(request.body)
        return self.wire.http.build_request(
            request.method,
            request.path,
            content=self.wire.chunks_of(file) if file else content,
            params={k: to_jsonable_python(v) for k, v in request.query.items() if v is not None},
            headers=headers,
        )

    def _error_in(self, response: httpx.Response, content: bytes) -> ApiError | Unreachable:
        status = response.status_code
        if response.headers.get("content-type") == "application/problem+json":
            with suppress(ValueError, KeyError):  # A proxy may have problem documents of its own.
                return BY_STATUS.get(status, ApiError)(json.loads(content), _retry_after(response))
        return Unreachable(f"{self.url} answered {status}, and not as Stepwell does.")


def _retry_after(response: httpx.Response) -> float | None:
    seconds = response.headers.get("retry-after", "")
    return int(seconds) if seconds.isdecimal() else None
