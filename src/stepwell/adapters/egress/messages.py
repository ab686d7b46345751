"""The requests that are sent through the guard, and their replies."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote, unquote_plus, urlencode

import httpx

from stepwell.adapters.egress.spool import Spool

_LONGEST_RETRY_AFTER = 86400


@dataclass(frozen=True)
class Request:
    method: str
    url: httpx.URL
    headers: dict[str, str]
    """The headers, with their names in lower case."""
    content: bytes = b""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes | Spool
    request: Request = field(repr=False)
    """The request that this answers. After redirects, it is the last of them."""

    @property
    def size(self) -> int:
        return len(self.body)

    @property
    def content(self) -> bytes:
        """Return the body, which for a large one means reading it from disk."""
        return bytes(self.body)

    def in_memory(self) -> "Reply":
        """Return the reply in a form that can be sent to a subprocess."""
        return replace(self, body=self.content)

    @property
    def charset(self) -> str | None:
        return httpx.Response(self.status, headers=self.headers).charset_encoding

    @property
    def retry_after(self) -> float | None:
        """Return the seconds for which the sender asks to be left alone, if it does."""
        given = self.headers.get("retry-after", "").strip()
        with suppress(ValueError, OverflowError):
            if given.isdecimal():
                return min(float(given), _LONGEST_RETRY_AFTER)
            moment = parsedate_to_datetime(given)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
            return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
        return None


BeforeWriting = Callable[[], Awaitable[None]]
"""A function that is awaited once the connection is open, each time that a request is written."""
Exchange = Callable[[BeforeWriting | None], Awaitable[Reply]]
Admit = Callable[[httpx.URL, Exchange], Awaitable[Reply]]
"""A function that makes an exchange with a URL, once that may be made."""


def next_link(header: str) -> str | None:
    """Return the URL that a Link header gives as `rel="next"`, which may be relative."""
    links = httpx.Response(200, headers=httpx.Headers({"link": header}, "utf-8")).links.values()
    return next((each["url"] for each in links if "next" in each.get("rel", "").split()), None)


def with_parameter(url: httpx.URL, name: str, value: str) -> httpx.URL:
    """Return the URL with a query parameter set, in place of any of that name.

    The rest of the query keeps its spelling.
    """
    pairs = filter(None, url.query.decode().split("&"))
    others = [each for each in pairs if unquote_plus(each.partition("=")[0]) != name]
    pair = urlencode({name: value}, quote_via=quote, errors="replace")
    return url.copy_with(query="&".join([*others, pair]).encode())


def same_origin(old: httpx.URL, new: httpx.URL) -> bool:
    """Tell whether what was meant for the old URL may be sent to the new one."""
    return old.netloc == new.netloc and new.scheme in (old.scheme, "https")
