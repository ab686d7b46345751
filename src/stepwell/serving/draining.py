"""Reading to the end of a request that was answered early, so that its sender hears the answer.

Many clients send a whole body before they read anything. If the connection were closed with some
of it unread, they would get a reset in place of their 413 or 401.
"""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepwell.core import limits

_MOST_BYTES = 10 * limits.REQUEST_BYTES
_MOST_SECONDS = 30
_LONGEST_SILENCE_SECONDS = 2


class Draining:
    """Middleware that holds back the end of a response until the request has ended too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if "content-length" not in headers and "transfer-encoding" not in headers:
            return await self._app(scope, receive, send)
        # A client that waits for "100 Continue" sends nothing until the body is asked for.
        is_sending = "expect" not in headers

        async def noting_the_end() -> Message:
            nonlocal is_sending
            message = await receive()
            is_sending = message.get("more_body", False)
            return message

        async def draining_before_the_end(message: Message) -> None:
            is_last = message["type"] == "http.response.body" and not message.get("more_body")
            if is_last and is_sending:
                await send({**message, "more_body": True})
                await _drain(receive)
                message = {"type": "http.response.body"}
            await send(message)

        return await self._app(scope, noting_the_end, draining_before_the_end)


async def _drain(receive: Receive) -> None:
    """Throw the rest of a body away, unless there is too much of it or it comes too slowly."""
    left = _MOST_BYTES
    with suppress(TimeoutError):
        async with asyncio.timeout(_MOST_SECONDS):
            while left > 0:
                message = await asyncio.wait_for(receive(), _LONGEST_SILENCE_SECONDS)
                left = left - len(message["body"]) if message.get("more_body") else 0
