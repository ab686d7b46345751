"""Reading request bodies, which are limited in size and are JSON whatever their Content-Type."""

from collections.abc import AsyncIterator, Awaitable, Callable

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from stepwell.api.errors import ProblemDocument
from stepwell.api.queries import QueryCheck
from stepwell.core import limits
from stepwell.core.errors import Invalid, Malformed, TooLarge
from stepwell.core.jsonvalue import Json, decode
from stepwell.core.phrases import megabytes
from stepwell.core.together import off_the_loop


class _ParsedRequest(Request):
    """A request whose body is already decoded, so that FastAPI does not parse it again."""

    def __init__(self, request: Request, data: bytes, value: Json) -> None:
        headers = [each for each in request.scope["headers"] if each[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._data = data
        self._value = value

    async def body(self) -> bytes:
        return self._data

    async def json(self) -> Json:
        return self._value


class _JsonRoute(APIRoute):
    """A route under /v1. It refuses whatever part of a request it would otherwise ignore."""

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle = super().get_route_handler()
        # The limit on nesting is on what users send, not on the envelope around it.
        envelope = 2 if self.path.endswith("/apply") else 1
        # Signing in needs no credentials, so its body has a lower limit.
        most = limits.MIB if self.path == "/v1/session" else limits.REQUEST_BYTES

        query = QueryCheck(self)
        # A route that is handed the request reads its body itself, as an upload does.
        takes_no_body = self.methods != {"GET"} and not self.dependant.request_param_name

        async def check_then_handle(request: Request) -> Response:
            query.check(request)
            if self.body_field:
                return await parse_then_handle(request)
            if takes_no_body:
                await _require_empty_body(request)
            return await handle(request)

        async def parse_then_handle(request: Request) -> Response:
            data = (await read_body(request, most)).strip() or b"{}"
            try:
                value = await off_the_loop(
                    lambda: decode(data, limits.NESTING + envelope), len(data)
                )
            except ValueError as error:
                raise Malformed(f"The body is not valid JSON: {error}.") from None
            return await handle(_ParsedRequest(request, data, value))

        return check_then_handle


async def _require_empty_body(request: Request) -> None:
    """Refuse a body. Some clients always send JSON, so `{}` and `null` count as empty."""
    if b"".join((await read_body(request, limits.MIB)).split()) not in (b"", b"{}", b"null"):
        raise Invalid("This route takes no body. Its parameters are in /openapi.json.")


async def read_body(request: Request, limit: int = limits.REQUEST_BYTES) -> bytes:
    return b"".join([chunk async for chunk in stream_of(request, limit)])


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


def router_for(tag: str) -> APIRouter:
    """Make a router under /v1, whose routes check their query strings and bodies."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_JsonRoute,
        responses={"4XX": {"model": ProblemDocument, "description": "Refused"}},
    )
