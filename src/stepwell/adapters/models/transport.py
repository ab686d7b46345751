"""The transport that sends the requests of providers' clients through the egress guard."""

import httpx
import httpx2

from stepwell.adapters.egress.http import Http
from stepwell.adapters.egress.messages import Request
from stepwell.core.errors import Failure

_KEPT = ("accept", "content-type", "anthropic-version", "anthropic-beta")
"""The headers that are sent on.

The clients add others from the worker's environment, which no user's server may see.
"""


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, http: Http, credentials: dict[str, str], timeout: float) -> None:
        self._http = http
        self._credentials = credentials
        self._timeout = timeout
        self.failure: Failure | None = None
        """The request's failure, kept here since the clients wrap it in errors of their own."""
        self.bytes_sent = 0

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = {name: value for name, value in request.headers.items() if name in _KEPT}
        headers |= {"user-agent": "Stepwell", **self._credentials}
        content = await request.aread()
        self.bytes_sent = len(content)
        onward = Request(request.method, httpx.URL(str(request.url)), headers, content)
        try:
            reply = await self._http.send(onward, timeout=self._timeout, follow_redirects=False)
        except Failure as failure:
            self.failure = failure
            raise httpx2.ConnectError("The request failed.") from None
        kept = [pair for pair in reply.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(reply.status, headers=kept, content=reply.content)
