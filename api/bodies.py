"""Reading request bodies, which are limited in size and are JSON whatever their Content-Type."""

import asyncio
import string
from collections.abc import AsyncIterator, Awaitable, Callable
from inspect import isclass

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from stepwell.adapters.intake import Admission
from stepwell.api.errors import ProblemDocument
from stepwell.api.queries import QueryCheck
from stepwell.core import limits
from stepwell.core.documents.bodies import read_fields
from stepwell.core.errors import Invalid, Malformed, TooLarge
from stepwell.core.jsonvalue import Json
from stepwell.core.model import Model, raw_keys_of
from stepwell.core.phrases import megabytes
from stepwell.core.together import alongside

_LONGEST_SILENCE_SECONDS = 60


class _ParsedRequest(Request):
    """A request whose body is already decoded, so that FastAPI does not parse it again."""

    def __init__(self, request: Request, value: Json) -> None:
        headers = [each for each in request.scope["headers"] if each[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._value = value

    async def body(self) -> bytes:
        return b"{}"  # FastAPI only asks whether there is a body.

    async def json(self) -> Json:
        return self._value


class _JsonRoute(APIRoute):
    """A route under /v1. It refuses whatever part of a request it would otherwise ignore."""

    is_advisory = False
    """Whether it changes nothing, so that its work may stop when its caller has gone."""

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle = super().get_route_handler()
        # The limit on nesting is on what users send, not on the envelope around it.
        nesting = limits.NESTING + (2 if self.path.endswith("/apply") else 1)
        # Signing in needs no credentials, so its body has a lower limit.
        most = limits.MIB if self.path == "/v1/session" else limits.REQUEST_BYTES
        model = self.body_field and self.body_field.field_info.annotation
        raw_keys = raw_keys_of(model) if isclass(model) and issubclass(model, Model) else None

        query = QueryCheck(self)
        # A route that is handed the request reads its body itself, as an upload does.
        takes_no_body = self.methods != {"GET"} and not self.dependant.request_param_name

        async def check_then_handle(request: Request) -> Response:
            query.check(request)
            if self.body_field:
                return await read_then_handle(request)
            if takes_no_body:
                await _require_empty_body(request)
            return await handle(request)

        async def read_then_handle(request: Request) -> Response:
            caller = request.scope.get("user")
            sender = str(caller.id) if caller else "signing in"
            async with admission_for(request, sender) as admission:
                work = parse_then_handle(request, await read_body(request, admission, most))
                return await (
                    alongside(work, _fail_when_gone(request)) if self.is_advisory else work
                )

        async def parse_then_handle(request: Request, body: bytes) -> Response:
            admission: Admission = request.state.admission
            try:
                value = await request.app.state.backend.subprocesses.call(
                    read_fields,
                    body.strip() or b"{}",
                    nesting,
                    raw_keys,
                    key=admission.sender,
                    size=len(body),
                )
            except ValueError as error:
                raise Malformed(f"The body is not valid JSON: {error}.") from None
            del body
            admission.frees(*value.values() if isinstance(value, dict) else ())
            return await handle(_ParsedRequest(request, value))

        return check_then_handle


class _AdvisoryRoute(_JsonRoute):
    is_advisory = True


async def _fail_when_gone(request: Request) -> None:
    """Watch a request whose body has been read. All that can still come is its disconnection."""
    await request.receive()
    raise Malformed("The caller has gone.")


def admission_for(request: Request, sender: str) -> Admission:
    admission = request.state.admission = Admission(request.app.state.backend.intake, sender)
    return admission


async def _require_empty_body(request: Request) -> None:
    """Refuse a body. Some clients always send JSON, so `{}` and `null` count as empty."""
    body = b""
    async for chunk in stream_of(request, limits.MIB):
        body = (body + chunk.translate(None, string.whitespace.encode()))[: len(b"null") + 1]
    if body not in (b"", b"{}", b"null"):
        raise Invalid("This route takes no body. Its parameters are in /openapi.json.")


async def read_body(
    request: Request, admission: Admission, limit: int = limits.REQUEST_BYTES
) -> bytes:
    return await admission.read(_without_long_silence(stream_of(request, limit)))


async def _without_long_silence(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    seconds = _LONGEST_SILENCE_SECONDS
    try:
        while True:
            async with asyncio.timeout(seconds):
                chunk = await anext(chunks, None)
            if chunk is None:
                return
            yield chunk
    except TimeoutError:
        raise Malformed(f"Nothing more of the body came for {seconds} s.") from None


def stream_of(request: Request, limit: int) -> AsyncIterator[bytes]:
    """Return the body in chunks, and raise TooLarge once it is known to be over `limit` bytes."""
    too_large = TooLarge(f"The request is over the limit of {megabytes(limit)}.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large

    async def chunks() -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > limit:
                    raise too_large
                yield chunk
        except ClientDisconnect:
            raise Malformed("The body was cut short.") from None

    return chunks()


def router_for(tag: str, *, is_advisory: bool = False) -> APIRouter:
    """Make a router under /v1, whose routes check their query strings and bodies."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_AdvisoryRoute if is_advisory else _JsonRoute,
        responses={"4XX": {"model": ProblemDocument, "description": "Refused"}},
    )
